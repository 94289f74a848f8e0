// The parts of DSH 0.2 that the host half uses. DSH ships no types of its own.

import type { IncomingMessage, ServerResponse } from 'node:http'
import type {
  Attachment,
  ContentBlock,
  GivenAnswer,
  ReplayState,
  Selection,
  ToolOutcome,
  ToolSchema,
  UserBlock,
} from './wire.js'

export type Disposer = () => unknown

export interface DshEvent {
  type: string
  seq: number
  time: number
  data: any
  surfaceOp?: 'append' | { op: 'replace'; startSeq: number; endSeq: number }
  sourceEventSeqs?: number[]
}

/** Each projection's state, by its key. */
export interface Checkpoint {
  turnOutline?: { val: { turns?: unknown[] } }
}

export interface Snapshot {
  values: { sessionListMetadata?: { lastPromptAt: number | null; blank: boolean } }
}

export interface LogHeader {
  version?: number
  isSeeded?: boolean
  id: string
  createdAt: number
  cwd: string
  parentSession?: string
  origin?: string
  agentPreset?: string
}

export interface LogHandle {
  header: LogHeader
  inheritedEventCount: number
  read(): Promise<{ events: DshEvent[] }>
  append(events: DshEvent[]): Promise<void>
  flush(): Promise<void>
  close(): Promise<void>
}

export interface Message {
  id: string
  role: string
  source: { kind: string; provider?: string; replayState?: { response: ReplayState }; form?: string; summary?: string }
  content: UserBlock[]
}

export interface Session {
  id: string
  header: LogHeader
  inheritedEventCount: number
  requestContext(): { contextWindow?: number } | undefined
  requestHeader(): { config: Selection } | undefined
  append(type: string, data: unknown, intent?: Pick<DshEvent, 'surfaceOp' | 'sourceEventSeqs'>): DshEvent
}

type Queue = 'next-turn' | 'next-step'
type StepDecision = { kind: 'enter'; messages: Message[] } | { kind: 'reject' }

export interface Agent {
  id: string
  ctx: Context
  session: Session
  status: 'idle' | 'running'
  inbox: {
    nextStep: Message[]
    nextTurn: Message[]
    hasPending: boolean
    append(queue: Queue, message: Message): void
    prepend(queue: Queue, message: Message): void
    splice(queue: Queue, start: number, deleteCount: number, messages: Message[]): void
    remove(messageId: string): boolean
  }
  cancel(cause: { kind: 'user' }, options: { keepInbox: boolean }): void
  runMaintenance(job: (signal: AbortSignal) => Promise<unknown>): Promise<void>
  whenIdle(): Promise<void>
  followup(message: Message): void
}

export interface ModelRequest {
  sessionId: string
  provider: string
  model: string
  reasoningEffort?: string
  purpose?: string
  messages: Message[]
  tools?: ToolSchema[]
  signal: AbortSignal
}

export interface ToolExecution {
  callId: string
  name: string
  agent?: Agent
  signal: AbortSignal
}

export interface MirroredValue {
  content: ContentBlock[]
  meta: unknown
}

export interface Workspace {
  id: string
  path: string
  title: string
  updatedAt: string
  sessionIds: string[]
  attachSession(id: string): Promise<void>
}

interface PlanMode {
  get(agent: Agent): { active: boolean; pending?: boolean }
  set(agent: Agent, active: boolean): void
}

interface Events {
  'session/event'(session: Session, event: DshEvent): void
  'agent/created'(event: { agent: Agent }): void
  'agent-preset/selected'(sessionId: string): void
  'agent/status'(event: { agent: Agent; status: Agent['status'] }): unknown
  'agent/pre-step'(
    event: { turn: number; messages: Message[] },
    next: () => Promise<StepDecision>,
  ): Promise<StepDecision>
  'llm/stream'(request: ModelRequest, next: () => unknown): unknown
  'agent/inbox/inserted'(event: { agent: Agent; message: Message }): void
  'agent/inbox/claimed'(event: { message: Message }): unknown
  'agent/inbox/discarded'(event: { agent: Agent; message: Message }): void
  'agent/turn-stopping'(event: { agent: Agent; signal: AbortSignal }): unknown
  'system-prompt/assemble'(assembly: unknown, context: { agent?: Agent }, next: () => Promise<unknown>): unknown
  'agent/request'(event: unknown, next: () => Promise<Selection>): Promise<Selection>
  'tools/pre-execute'(execution: ToolExecution, next: () => unknown): unknown
  'tools/execute'(execution: ToolExecution, next: () => unknown): unknown
}

interface Projections {
  agentPreset: string | null
  modelSelection: { pending: Selection | null; lastUsed: Selection | null }
}

export interface CommandDefinition {
  name: string
  description: string
  input?: { hint: string; attachments: boolean }
  handler(call: { rawInput: string; attachments: UserBlock[] }): Promise<{ kind: string; text?: string }>
}

export interface JobHandle {
  append(text: string): void
}

interface Services {
  configEditor: ConfigEditor | undefined
  commands: { register(command: CommandDefinition): Disposer; list(agent: Agent): { name: string }[] }
  jobs: {
    attachController(name: string): Disposer
    start(job: {
      kind: string
      label: string
      owner: string
      run(job: JobHandle): { cancel(): void; done: Promise<{ status: string }> }
    }): string
    list(caller: string): { kind: string; owner?: string; status: string }[]
    wait(id: string, timeoutMs: number, owner: string): Promise<unknown>
  }
  dshHomePath(): string
  loader: { await(): Promise<void> }
  profileContext: { name: string } | undefined
  goals?: {
    get(agent: Agent): { id: string; revision: number; phase: string } | undefined
    pause(agent: Agent, goal: { id: string; revision: number }): unknown
  }
  tools: { register(definition: object): Disposer }
}

export interface Context {
  get<Name extends keyof Services>(name: Name): Services[Name]
  on<Name extends keyof Events>(name: Name, listener: Events[Name], options?: { prepend: boolean }): Disposer
  emit(name: string, payload: unknown): void
  effect(setup: () => Disposer | Promise<Disposer>): unknown

  agentDefaultModel: { currentSelection(): Selection; saveSelection(selection: Selection): Promise<void> }
  agentPresets: {
    defaultId?: string
    composedPreset(ctx: Context): string | undefined
    register(preset: object): Promise<Disposer>
    recompose?(ctx: Context, preset: string | undefined): Promise<unknown>
    serviceFor(agent: Agent, name: 'planMode'): PlanMode | undefined
  }
  agents: { get(id: string): Agent | undefined; list(): Agent[] }
  approval: {
    config: { policy?: string }
    overrideOf(session: Session): string | undefined
    request(request: { agent: Agent; signal: AbortSignal }): Promise<string>
  }
  attachments: {
    saveImage(image: { data: Uint8Array; mediaType: string }): Promise<Attachment>
    readImage(attachment: Attachment): Promise<{ ref: { mediaType: string }; data: Uint8Array }>
  }
  connection: { requestRejection(request: IncomingMessage): 401 | 403 | undefined }
  llm: {
    registerAdapter(providers: string[], adapter: object): Disposer & { replace(providers: string[]): void }
    listProviders(): { id: string; name?: string }[]
    stream(request: ModelRequest): AsyncIterable<unknown>
  }
  sandboxPolicy: { resolve(scope: { session: Session }): { mode: string } }
  sessionController: {
    agents?: { selectForNextRequest?(agent: Agent, selection: Selection): void }
    create(request: { workspaceId?: string; cwd?: string; agentPreset?: string }): Promise<{ sessionId: string }>
    fork(request: { sessionId: string; atSeq: number }): Promise<{ sessionId: string }>
    rename(request: { sessionId: string; title: string }): Promise<unknown>
    resolveAgent(sessionId: string): Promise<{ agent?: Agent }>
  }
  sessionPersistence: {
    stat(id: string): Promise<{ revision: string } | undefined>
    /** The folder of the session logs. Set only if DSH stores sessions as files. */
    root?: string
    create(header: LogHeader, options: { inheritedEventCount: number }): Promise<LogHandle>
    open(id: string, access: 'read' | 'write'): Promise<LogHandle>
  }
  sessionProjectionCache: {
    table?: { put(id: string, record: { identity: object; rows: Checkpoint }): Promise<void> }
    cachedSnapshot(header: LogHeader, keys: string[]): Snapshot | undefined
    coldSnapshot(header: LogHeader, inherited: number, events: DshEvent[]): Snapshot
  }
  sessionProjections: {
    stateOf<Key extends keyof Projections>(session: Session, key: Key): Projections[Key] | undefined
    restore(
      from: Checkpoint,
      events: DshEvent[],
      seq: number,
      header: LogHeader,
      inherited: number,
    ): { checkpoint: Checkpoint }
  }
  sessionQuery: {
    observeSession(id: string, options: { projectionMode: 'none' }): Promise<{ events: DshEvent[] } & Disposable>
  }
  sessions: { get(id: string): Session | undefined; flush(session: Session): Promise<void> }
  tokenMeter: { estimateMessage(message: Message): number; measure(session: Session): { surfaceTokens: number } }
  tools: { execute(execution: ToolExecution): Promise<ToolOutcome> }
  userQuestions: {
    ask(request: { agent: Agent; questions: unknown; signal: AbortSignal }): Promise<{ answers: GivenAnswer[] }>
  }
  webServer: {
    register(route: {
      kind: 'exact'
      path: string
      handler(request: IncomingMessage, response: ServerResponse): unknown
    }): Disposer
  }
  workspaceRegistry: {
    archivedSessionIds: readonly string[]
    pinnedSessionIds: readonly string[]
    archiveSession(id: string): Promise<void>
    unarchiveSession(id: string): Promise<void>
    delete(id: string): Promise<boolean>
    indexHeader?(header: LogHeader): Promise<void>
    list(): Workspace[]
    create(path: string): Promise<Workspace>
  }
}

export interface ConfigEditor {
  entries(): { options: { id: string } }[]
  /** An expression in `config` is `{ __jsExpr }`. */
  edit(entry: object, change: (config: object) => object): Promise<void>
}
