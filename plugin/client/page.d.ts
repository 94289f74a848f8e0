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
  Problem,
  RedactionWarning,
  Routes,
  SourcesReply,
} from '../wire.js'

type Component<Props> = React.ComponentType<Props & { className?: string; children?: React.ReactNode }>
export type Icon = Component<{ size?: number }>

export type Translate = (key: string, values?: object) => string

export interface Primitives extends Record<`Icon${string}`, Icon> {
  Button: Component<React.ComponentProps<'button'> & { variant?: string; size?: string }>
  Checkbox: Component<{ checked: boolean; onChange(on: boolean): void; label: React.ReactNode; disabled?: boolean }>
  DiffBlock: Component<{ diffs: Diff[]; maxLines: number; labels: object }>
  Input: Component<React.ComponentProps<'input'> & { icon?: React.ReactNode }>
  MenuItemButton: Component<{ icon: React.ReactNode; onSelect(): void }>
  Modal: Component<{
    open: boolean
    /** `event` is set only if a click closes the modal. */
    onClose(event?: React.MouseEvent): void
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
    entries(name: string): { component: React.ComponentType<any>; inject?(): object }[]
    inject(name: string, register: () => unknown): void
    register(entry: object, component: React.ComponentType<any>): unknown
  }
  sessions: {
    refresh(): Promise<void>
    scope(id: string): SessionScope | undefined
    list: Store<{ byId: Record<string, { id: string; retainedBy: { mainView?: number } }> }>
  }
  workspaces: { list: Store<{ items: { workspaceId: string; path: string; sessionIds: string[] }[] }> }
  uiWorkspace: { openSession(id: string): void }
}

export interface Shared {
  t: Translate
  parts: Parts
  ctx: PageContext
}

export interface Catalog extends Pick<SourcesReply, 'sources' | 'agents'> {
  candidates: Candidate[]
  problems: Problem[]
  /** False while pages are still coming. */
  isWhole: boolean
}

export interface Failure {
  code?: string
  message: string
}
/** Passing `undefined` clears the error. */
export type OnError = (error: Failure | undefined) => void

export interface SearchResult {
  hits?: Map<string, Match[]>
  problems: Problem[]
  isDone: boolean
  error?: Failure
}

export interface Filters {
  /** Empty until the scan has shown which scope to start in. */
  scope: string
  typed: string
  source: string
  status: string
  age: string
  withHidden: boolean
}

type Group = SourcesReply['dsh'] & { rows: Candidate[] }
type OutOfView = 'elsewhere' | 'hidden' | 'filtered'

export interface View {
  filters: Filters
  scope: string
  text: string
  search: SearchResult & { retry(): void }
  hasWorkspace: boolean
  /** The scan has ended. */
  isWhole: boolean
  statuses: string[]
  ages: string[]
  /** Every source, with its rows that pass the other filters. */
  groups: Group[]
  shown: Group[]
  /** The rows of the groups in `shown`. */
  rows: Candidate[]
  /** How many rows match the search but are not shown, for each reason. */
  beyond: Record<OutOfView, number>
  change(filters: Partial<Filters>): void
  widen(place: OutOfView): void
  showOnly(status: string): void
}

export interface ImportChoices {
  /** Undefined until the person changes the selection. */
  picks: Set<string> | undefined
  /** The chosen folders, keyed by `Parts['originOf']`. */
  folders: Map<string, string>
  agent: string
  archivesEarlier: boolean
}

/** Why an import makes a second session for a conversation that already has one. */
type ExtraSession = 'copy' | 'other-agent'

export interface RowSelection {
  agent: string
  /** The rows in view that can be selected. */
  eligible: Candidate[]
  selected: Candidate[]
  /** How many of `selected` are out of view. */
  unseen: number
  isEligible(row: Candidate): boolean
  isSelected(row: Candidate): boolean
  folderOf(row: Candidate): string | undefined
  select(rows: Candidate[], on: boolean): void
  /** Turns the default selection, which changes with the view, into the user's own. */
  freeze(): void
  clear(): void
  setAgent(agent: string): void
  archivesEarlier: boolean
  setArchivesEarlier(isOn: boolean): void
  setFolder(row: Candidate, cwd: string): void
  requestsFor(rows: Candidate[], extra?: ExtraSession): ImportBody[]
}

/** What one press of Import did. */
export interface Batch {
  rows: Candidate[]
  /** Has no entry for the rows that the batch did not reach. */
  outcomes: Map<string, Outcome>
  /** The id that an undo needs. Set once the batch has created or restored a session. */
  id?: string
  isCancelled: boolean
  /** The error that ended the batch early. */
  error?: Failure
}

export interface BatchProgress {
  done: number
  total: number
  phase: 'waiting' | 'importing' | 'filing' | 'stopping'
}

export interface Importing {
  outcomes: Map<string, Outcome>
  /** The finished batches, oldest first. */
  batches: Batch[]
  progress: BatchProgress | undefined
}

export interface BatchResultProps extends Shared {
  batch: Batch
  onShowFailed(): void
  /** Called after an undo, so that the dialog clears the rows' outcomes and scans again. */
  onChanged(): void
}

export interface BatchBarProps extends Shared {
  catalog: Catalog | undefined
  selection: RowSelection
  progress: BatchProgress | undefined
  label: string
  isOff: boolean
  onImport(): void
}

export interface FilterBarProps extends Shared {
  catalog: Catalog | undefined
  view: View
  selection: RowSelection
  isBusy: boolean
}

export interface FolderChoiceProps extends Shared {
  row: Candidate
  count: number
  chosen: string | undefined
  onChoose(cwd: string): void
  onClose(): void
}

export interface RowActions {
  select: RowSelection['select']
  import(rows: Candidate[], extra?: ExtraSession): void
  chooseFolder(row: Candidate): void
  preview(row: Candidate): void
  open(sessionId: string): Promise<void>
  fail: OnError
}

export interface RowProps extends Shared {
  row: Candidate
  titleOf(agent: string): string
  count: number | undefined
  warning: RedactionWarning | undefined
  matches: Match[] | undefined
  outcome: Outcome | undefined
  selection: RowSelection
  isBusy: boolean
  actions: RowActions
}

export interface ListProps extends Shared {
  groups: { id: string; title: string; rows: Candidate[] }[]
  drawRow(row: Candidate, count: number | undefined, warning: RedactionWarning | undefined): React.ReactElement
}

export interface PreviewProps extends Shared {
  row: Candidate
  /** What was searched for. */
  text: string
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
  /** The id of a reply. The dialog opens with that reply's turn selected. */
  messageId?: string
}

/** What the `client.<name>.js` files export between them. */
export interface Parts {
  /** Each text is a pair: English, then Chinese. */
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
  /** Scans again whenever `batchCount` changes. */
  useCatalog(parts: Parts, batchCount: number): { catalog?: Catalog; error?: Failure; rescan(): void }
  useCounts(parts: Parts, inView: Candidate[]): (row: Candidate) => number | undefined
  useWarnings(parts: Parts, inView: Candidate[]): (row: Candidate) => RedactionWarning | undefined
  useSearch(parts: Parts, text: string): View['search']
  useView(
    shared: Shared,
    catalog: Catalog | undefined,
    rows: Candidate[],
    picks: ImportChoices['picks'],
    failed: Map<string, Candidate>,
  ): View
  useChoices(): ImportChoices
  useSelection(choices: ImportChoices, rows: Candidate[], view: View, outcomes: Map<string, Outcome>): RowSelection
  deselect(keys: string[]): void
  needsFolder(row: Candidate): boolean
  /** Whether a row of the current Workspace is selected before the user changes the selection. */
  startsSelected(row: Candidate): boolean
  /** The same for all conversations that share a choice of folder. */
  originOf(row: Candidate): string
  useImporting(): Importing
  runBatch(shared: Shared, rows: Candidate[], requests: ImportBody[]): Promise<void>
  cancelBatch(): void
  forgetOutcomes(): void
  /** For a modal's `onClose`, so that a click beside the modal does nothing. */
  unlessOutside(close: () => void): (event?: React.MouseEvent) => void
  Action: React.FC<React.ComponentProps<Primitives['Button']> & { isOff?: boolean; onPress(): void }>
  Failure: React.FC<Omit<Shared, 'ctx'> & { error: Failure }>
  /** A `Failure` in a paragraph of its own, which screen readers announce. */
  FailureAlert: Parts['Failure']
  FilterBar: React.ComponentType<FilterBarProps>
  FolderChoice: React.ComponentType<FolderChoiceProps>
  BatchBar: React.ComponentType<BatchBarProps>
  BatchResult: React.ComponentType<BatchResultProps>
  Footer: React.ComponentType<Shared & { wide: boolean }>
  Dialog: React.ComponentType<Shared & { onClose(): void }>
  List: React.ComponentType<ListProps>
  Row: React.ComponentType<RowProps>
  Preview: React.ComponentType<PreviewProps>
  NoticeRow: React.ComponentType<NoticeProps>
  ReplyRow: React.ComponentType<NoticeProps>
  TurnTail: React.ComponentType<TurnTailProps>
  /** The Chinese text for an error code. Undefined if the page is in English, or the code is not Gangway's. */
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
  SessionMenu: React.ComponentType<
    Shared & { sessionId: string; useMenuOpenState(): [boolean, (isOpen: boolean) => void] }
  >
  settingsTexts: Record<string, string[]>
  SettingsPage: React.ComponentType<Shared>
  /** Runs the checks again whenever `saves` changes. */
  Health: React.ComponentType<Shared & { saves: number; children?: React.ReactNode }>
  LeavingHost: React.ComponentType<Shared>
  ResumeCommand: React.ComponentType<{ t: Translate; command: string; leftOut: Record<string, number> }>
}

declare global {
  interface Window {
    __ModuleLoader__: {
      load(module: { id: string; chunk: string; factory(use: Require): Partial<Parts> }): void
      load(module: { id: string; factory(use: Require): { inject: string[]; apply(ctx: PageContext): unknown } }): void
    }
  }
}
