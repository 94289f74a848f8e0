// The DSH packages that the host half imports.

declare module '@deepseek-ai/dsh-app-boot' {
  export function getDshRuntimeVersion(): string
}

declare module '@deepseek-ai/dsh-attachment' {
  export function isImageAdmissionError(error: unknown): boolean
}

declare module '@deepseek-ai/dsh-llm' {
  export function isAgentLoopRequest(request: object): boolean
  export function markAgentLoopRequest<Request>(request: Request): Request
  export class LlmAdapter {
    prepareCall(provider: string, model: string, signal?: AbortSignal): Promise<object>
  }
  export class LlmError extends Error {
    constructor(message: string, code: string)
  }
}

declare module '@deepseek-ai/dsh-session' {
  type DshEvent = import('./dsh.js').DshEvent
  export function deriveEventMessage(event: DshEvent): import('./dsh.js').Message | null
  export function interruptedTurnClosers(events: DshEvent[]): DshEvent[]
}

declare module '@deepseek-ai/dsh-session-format-catalog' {
  export const sessionFormatCatalog: {
    encodeCurrentHeader(header: object, inherited: number): unknown
    encodeCurrentEvent(event: import('./dsh.js').DshEvent): unknown
    createRestore(header: unknown, options: object): { decodeRow(row: unknown): void; finish(): unknown }
  }
}
