// The parts of DSH's page that the client half uses, and how its files find each other.
// DSH loads these files as classic scripts, and serves only those named `client.<name>.js`.

import type * as React from 'react'
import type {
  AgentStatus,
  ApprovalView,
  Candidate,
  Diff,
  ImportBody,
  Match,
  Outcome,
  PlanLimit,
  RedactionWarning,
  Routes,
  ScanReply,
  SourcesReply,
} from '../wire.js'

type Component<Props> = React.ComponentType<Props & { className?: string; children?: React.ReactNode }>
export type Icon = Component<{ size?: number }>

export type Translate = (key: string, values?: object) => string

export interface Primitives extends Record<`Icon${string}`, Icon> {
  Button: Component<React.ComponentProps<'button'> & { variant?: string; size?: string; icon?: React.ReactNode }>
  Checkbox: Component<{ checked: boolean; onChange(on: boolean): void; label: React.ReactNode; disabled?: boolean }>
  DiffBlock: Component<{ diffs: Diff[]; maxLines: number; labels: object }>
  Input: Component<React.ComponentProps<'input'> & { icon?: React.ReactNode }>
  Modal: Component<{
    open: boolean
    onClose(): void
    title: string
    closeLabel: string
    description?: string
    contentClassName?: string
    footer?: React.ReactNode
  }>
  Pill: Component<React.ComponentProps<'button'> & { active: boolean }>
  SegmentedControl: Component<{
    id: string
    label: string
    value: string
    options: { value: string; label: string }[]
    onChange(value: any): void
    disabled?: boolean
  }>
  StateDot: Component<{ state: string }>
  Tag: Component<{ tone: string }>
  Tooltip: Component<{ label: string; side?: string; disabled?: boolean }>
  relativeTime(time: number, now: number): { unit: string; n: number }
  writeClipboard(text: string): Promise<boolean>
}

interface Modules {
  react: typeof React
  '@deepseek-ai/dsh-client-ui-primitives': Primitives
  '@deepseek-ai/dsh-client-store': {
    createSnapshotStore<Snapshot>(initial: Snapshot): Store<Snapshot> & { set(next: Snapshot): void }
  }
  '@tanstack/react-virtual': {
    useVirtualizer(options: {
      count: number
      getScrollElement(): Element | null
      estimateSize(index: number): number
      getItemKey(index: number): string
      overscan: number
    }): {
      getTotalSize(): number
      getVirtualItems(): { index: number; key: string; start: number }[]
      scrollToIndex(index: number): void
      measureElement(element: Element | null): void
    }
  }
}

export interface Require {
  <Name extends keyof Modules>(name: Name): Modules[Name]
  async(file: string): Promise<object>
}

interface Store<Snapshot> {
  getSnapshot(): Snapshot
  subscribe(onChange: () => void): () => void
}

interface Composer {
  setDraft(text: string): void
  notify(level: 'info' | 'error', text: string): void
  focus(): void
}

interface SessionScope {
  get(name: 'conversation'): { input: { for(scope: SessionScope): Composer } }
}

export interface PageContext {
  commandUi: {
    decorate(command: {
      name: string
      available(): boolean
      ui: { kind: 'action'; run(session: { sessionId: string }): void }
    }): () => void
  }
  effect(setup: () => () => void): void
  locale: { register(namespace: string, strings: object): () => void }
  slots: {
    inject(name: string, register: () => unknown): void
    register(entry: object, component: React.ComponentType<any>): unknown
  }
  sessions: {
    refresh(): Promise<void>
    scope(id: string): SessionScope | undefined
    list: Store<{ byId: Record<string, { id: string; title?: string; retainedBy: { mainView?: number } }> }>
  }
  workspaces: { list: Store<{ items: { workspaceId: string; path: string; title: string; sessionIds: string[] }[] }> }
  uiWorkspace: { openSession(id: string): void }
}

export interface Shared {
  t: Translate
  parts: Parts
  ctx: PageContext
}

export type Catalog = ScanReply & SourcesReply
/** Nothing clears the last one. */
export type OnError = (error: { code?: string; message: string } | undefined) => void

export interface RowActions {
  select(keys: string[], on: boolean): void
  chooseFolder(key: string, cwd: string): void
  importCopy(row: Candidate): void
  preview(row: Candidate): void
  open(sessionId: string): Promise<void>
  fail: OnError
}

export interface RowProps extends Shared {
  row: Candidate
  agentTitle: string
  count: number | undefined
  warning: RedactionWarning | undefined
  matches: Match[] | undefined
  outcome: Outcome | undefined
  folder: string | undefined
  isEligible: boolean
  isSelected: boolean
  isBusy: boolean
  actions: RowActions
}

export interface ListProps extends Shared {
  groups: { id: string; title: string; rows: Candidate[] }[]
  drawRow(row: Candidate, count: number | undefined, warning: RedactionWarning | undefined): React.ReactElement
}

export interface PreviewProps extends Shared {
  row: Candidate
  onBack(): void
}

export interface CommandNode {
  seq: number
  name: string
  args?: string
  outcome?: { kind: string; text?: string }
}

export interface ChatTurn {
  turn: number
  start?: { seq: number }
  end?: { seq: number; data: { reason: { error?: { code: string } } } }
}

export interface Chat {
  timeline: { turnOrder: number[]; turns: Map<number, ChatTurn> }
  locations: { getTurn(turn: number): string[] }
  nodes: { get(key: string): { kind: string; data: CommandNode } | undefined }
}

interface InChat extends Shared {
  useChat<T>(select: (chat: Chat) => T): T
}

export interface NoticeProps extends InChat {
  node: CommandNode
}

export interface TurnTailProps extends InChat {
  sessionId: string
  turn: ChatTurn
}

/** An approval or a question that waits in a session's composer. */
export interface Interaction {
  displayReason?: Record<string, string | undefined>
  questions?: { id: string; options: { label: string }[]; gangway?: ApprovalView }[]
  answer(answer: unknown): Promise<void>
}

export interface PendingApproval {
  view: ApprovalView
  answer(allows: boolean): Promise<void>
}

export interface ApprovalProps extends Shared {
  matched: PendingApproval
}

export interface SyncChoiceProps {
  t: Translate
  /** How many sessions each folder has. */
  missing: Record<string, number | undefined>
  onCreate(folders: string[]): void
  onClose(): void
}

export interface MeterProps extends Shared {
  sessionId: string
  useSession<T>(select: (session: { running: boolean }) => T): T
  useProjection(key: string): unknown
}

export interface RewindTarget {
  sessionId: string
  /** A reply, whose turn is chosen at first. */
  messageId?: string
}

/** What the `client.<name>.js` files export between them. */
export interface Parts {
  /** Each in English, then in Chinese. */
  texts: Record<string, string[]>
  sessionTexts: Record<string, string[]>
  styles: string
  call<Path extends keyof Routes>(
    path: Path,
    body: Routes[Path]['params'],
    signal?: AbortSignal,
  ): Promise<Routes[Path]['reply']>
  stream<Path extends keyof Routes>(
    path: Path,
    body: Routes[Path]['params'],
    signal: AbortSignal,
  ): AsyncGenerator<Routes[Path]['item']>
  useCatalog(parts: Parts, onError: OnError): [catalog: Catalog | undefined, rescan: () => void]
  useCounts(parts: Parts, inView: Candidate[]): Map<string, number | undefined>
  useWarnings(parts: Parts, inView: Candidate[]): (row: Candidate) => RedactionWarning | undefined
  useSearch(parts: Parts, text: string, onError: OnError): { hits: Map<string, Match[]> | undefined; isDone: boolean }
  useImporting(
    shared: Shared,
    onError: OnError,
    onDone: () => void,
  ): {
    outcomes: Map<string, Outcome>
    progress: { done: number; total: number } | undefined
    run(requests: ImportBody[]): Promise<void>
    cancel(): void
  }
  Footer: React.ComponentType<Shared & { wide: boolean }>
  Dialog: React.ComponentType<Shared & { onClose(): void }>
  List: React.ComponentType<ListProps>
  Row: React.ComponentType<RowProps>
  Preview: React.ComponentType<PreviewProps>
  NoticeRow: React.ComponentType<NoticeProps>
  ReplyRow: React.ComponentType<NoticeProps>
  TurnTail: React.ComponentType<TurnTailProps>
  /** Nothing in English, or for a code that is not Gangway's. */
  translationOf(t: Translate, code: string | undefined): string | undefined
  /** An error's message, after its translation if there is one. */
  explain(t: Translate, error: any): string
  selectApproval(composer: { pendingInteraction?: Interaction }): PendingApproval | null | undefined
  ApprovalPanel: React.ComponentType<ApprovalProps>
  SyncChoice: React.ComponentType<SyncChoiceProps>
  Meter: React.ComponentType<MeterProps>
  useStatus(sessionId: string): AgentStatus | undefined
  describeLimit(t: Translate, limit: PlanLimit): string
  RewindButton: React.ComponentType<Shared & Required<RewindTarget>>
  RewindHost: React.ComponentType<Shared>
  openRewind(target: RewindTarget): void
}

declare global {
  interface Window {
    __ModuleLoader__: {
      load(module: { id: string; chunk: string; factory(use: Require): Partial<Parts> }): void
      load(module: { id: string; factory(use: Require): { inject: string[]; apply(ctx: PageContext): unknown } }): void
    }
  }
}
