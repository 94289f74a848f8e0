// Generated from the Rust types by `UPDATE_WIRE=1 cargo test`.

import type { DshEvent } from './dsh.js'

export type AdoptBody = { scope?: AdoptScope,
/**
 * With the scope `all`: only these folders get a Workspace for their older sessions.
 */
createIn?: Array<string>,
/**
 * The scan was triggered by a page becoming visible, and not by the person.
 */
becameVisible?: boolean, };
export type AdoptScope = "all" | "active";
export type AdoptStatus = { config: { importEnabled: boolean }, scanning: boolean, nextScanAt: number | null, lastSummary: Summary | null, };
export type AgentHealth = { title: string, isInstalled: boolean, version: string | null,
/**
 * Null if unknown.
 */
isSignedIn: boolean | null,
/**
 * The first failed check, with its fix.
 */
problem: CodedError | null, };
export type AgentParams = { agent: string, };
export type AgentStatus = {
/**
 * The name of the agent that answers. Null for DSH's own.
 */
agent: string | null, limits: Array<PlanLimit>,
/**
 * The usage of each agent that took part, under its display name.
 */
spent: Array<Spent>, };
/**
 * Tells this agent's sessions in this folder to ask for its commands again.
 */
export type AnnounceCommands = { agent: string, cwd: string, };
/**
 * Tells open pages to ask for the models again.
 */
export type AnnounceModels = Record<string, never>;
export type ApprovalView = {
/**
 * Identifies the approval in a [`Remark`].
 */
id: string, agent: string, tool: string, reason: string | null, effect: CallEffect,
/**
 * The rules that allowing the call for the session would add. Empty if that is not offered.
 */
forSession: Array<RuleView>, always: SavedRulesView | null,
/**
 * The agent asks although the session has Full access.
 */
isDespiteFullAccess: boolean, };
/**
 * Fails if the session is busy. This method and the next three must go through `Registry::change`.
 */
export type ArchiveSession = { sessionId: string, };
/**
 * A request of DSH's own, such as for a title.
 */
export type AsideParams = { sessionId: string, agent: string, purpose: string, text: string, };
/**
 * Fails if the person dismisses the questions.
 */
export type AskQuestions = { sessionId: string, questions: JsonValue, };
/**
 * Creates the folder's Workspace if need be, and returns its id.
 */
export type AttachSession = { sessionId: string, cwd: string, };
/**
 * DSH's reference to an image it stores. Gangway only carries it.
 */
export type Attachment = object;
export type Auto = "auto";
/**
 * Replies once DSH has finished loading its plugins, including this one.
 */
export type AwaitPlugins = Record<string, never>;
export type BlockType = "text" | "reasoning" | "tool-call" | "image";
/**
 * Returns the id of a new session with the events before `before_seq`, and with no message queued.
 */
export type BranchSession = { sessionId: string, beforeSeq: number, };
export type CallEffect = { "kind": "command", command: string, purpose: string | null, folder: string | null, } | { "kind": "changes", diffs: Array<Diff>, isEverywhere: boolean, } | { "kind": "other", input: string, };
export type CallError = { message: string, info?: JsonValue, };
export type CancelBody = { ticket: string, };
export type CancelReply = {
/**
 * Whether an import with this ticket was running or waiting.
 */
found: boolean, };
export type Candidate = { workspace: Landing,
/**
 * The conversation is listed only with `withHidden`.
 */
isUnlisted?: boolean, key: string, source: string, id: string, title: string, cwd: string | null, updatedAt: number, model?: string, messageCount?: number, status: Status,
/**
 * The DSH session that holds it, and who continues there.
 */
sessionId?: string, with?: string, hidden?: string,
/**
 * No import made that session.
 */
beganInDsh?: boolean,
/**
 * That session is in DSH's archive.
 */
isArchived?: boolean,
/**
 * That session's folder, where that is another.
 */
sessionCwd?: string,
/**
 * The session that `relay-dsh-plugin-claude` has for it, unless that is archived.
 */
earlierSessionId?: string, };
export type ChangeBody = { sessionId: string, agent: string,
/**
 * The agent continues the failed turn at once.
 */
retry?: boolean, };
export type ChangeReply = { message: string, };
export type Check = { name: string, status: CheckLevel,
/**
 * What was found and, unless all is well, the fix.
 */
message: string, };
export type CheckLevel = "ok" | "warning" | "error";
/**
 * The modes and models that a session's log records, with DSH's defaults.
 */
export type Choices = { sessionId: string,
/**
 * Every mode that the session has been in, the present one last. A log may begin without naming one.
 */
presets: Array<string | null>,
/**
 * The mode whose tools the session has.
 */
composed?: string | null,
/**
 * What the picker names, unless that is just DSH's default.
 */
picked?: Selection | null,
/**
 * The model was picked after the mode was.
 */
isPickLater: boolean,
/**
 * The latest request to each provider, the most recent last.
 */
used: Array<Selection>,
/**
 * The providers that were asked or that answered, the most recent last. Imported turns count under their source.
 */
heard: Array<string>, turns: number, default: Selection, defaultPreset?: string | null, };
export type Chosen = { "kind": "existing", workspaceId: string, } | { "kind": "new", cwd: string, };
export type Chunk = { "type": "block-start", index: number, blockType: BlockType, } | { "type": "text-delta", index: number, text: string, } | { "type": "reasoning-delta", index: number, text: string, } | { "type": "tool-call-delta", index: number, id: string, name: string, argumentsDelta: string, } | { "type": "block-end", index: number, block: ContentBlock, } | { "type": "usage", usage: TokenUsage, } | { "type": "finish", reason: FinishReason, replayState?: Replay, };
export type CloseLog = { sessionId: string, };
/**
 * `code` is stable. `message` names the cause and the next step.
 */
export type CodedError = { code: string, message: string, };
export type CommandInfo = { name: string, description: string, hint: string | null,
/**
 * The command is also offered while DSH's own agent answers.
 */
isForDshToo: boolean, };
export type CommandParams = { sessionId: string, name: string, input: string, };
export type ContentBlock = { "type": "text", text: string, } | { "type": "reasoning", text: string, } | { "type": "image", attachment: Attachment, } | { "type": "tool-call", id: string, name: string, arguments: string, };
/**
 * Writes all of an open log, at once, as a new session in another folder.
 */
export type CopyLog = { sessionId: string, copyId: string, cwd: string, };
/**
 * DSH's estimate of the history that its agent would send.
 */
export type CountTokens = { sessionId: string, };
export type CountsBody = { keys: Array<string>, };
export type CountsReply = {
/**
 * Message counts by key. A conversation that cannot be read is left out.
 */
counts: { [key in string]?: number }, };
export type DeleteWorkspace = { workspaceId: string, };
export type DescribeDsh = Record<string, never>;
export type Diff = { path: string, oldText: string | null, newText: string, };
export type Effort = { id: string, name: string, };
export type EmptyBody = Record<string, never>;
export type EntryKind = "user" | "assistant" | "tool-result" | "compaction" | "note";
export type ExportReport = { key: string, to: string, exportedKey: string, command: string, leftOut: Record<string, number>,
/**
 * The DSH session that the export is linked to.
 */
sessionId?: string,
/**
 * The key of the session's previous thread with this agent, which the export replaces.
 */
replacedKey?: string,
/**
 * The key of an earlier export that was not reused, because it lacks messages or holds what is now a secret.
 */
unusableKey?: string, };
export type Failed = { key: string, code: string, message: string, };
export type FinishReason = { "kind": "stop" } | { "kind": "tool-calls" };
/**
 * Returns once every event of an open session is on disk.
 */
export type FlushLog = { sessionId: string, };
export type FolderParams = { agent: string, cwd: string, };
/**
 * A notice that the model reads as `text`, and the chat shows as `summary`.
 */
export type FollowUp = { messageId: string, summary: string, text: string, };
export type GivenAnswer = { id: string, selected: Array<string>, custom?: string, };
export type Header = { version: number, id: string, createdAt: number, cwd: string, isSeeded: boolean, agentPreset?: string, };
export type HealthReply = { agents: Array<AgentHealth>, checks: Array<Check>, };
/**
 * The state in which `session/hold` found a session. Only an open session has to be released.
 */
export type Held = "open" | "cold" | "archived";
export type Hit = { matches: Array<Match>, key: string, source: string, id: string, title: string, cwd: string | null, updatedAt: number, model?: string, messageCount?: number, status: Status,
/**
 * The DSH session that holds it, and who continues there.
 */
sessionId?: string, with?: string, hidden?: string,
/**
 * No import made that session.
 */
beganInDsh?: boolean,
/**
 * That session is in DSH's archive.
 */
isArchived?: boolean,
/**
 * That session's folder, where that is another.
 */
sessionCwd?: string,
/**
 * The session that `relay-dsh-plugin-claude` has for it, unless that is archived.
 */
earlierSessionId?: string, };
/**
 * Waits until an open session is between turns, and keeps it from starting another until it is released.
 */
export type HoldSession = { sessionId: string, opens: boolean, };
/**
 * A part of a response: an optional `Reconfigure`, then one `Head`, then any number of `Body` parts.
 */
export type HttpPart = { "type": "reconfigure", changes: Record<string, unknown>, } | { "type": "head", status: number, headers: { [key in string]?: string }, } | { "type": "body", text: string, };
/**
 * A request that has passed DSH's origin check, and its login check if the route needs that.
 */
export type HttpRequest = { remoteAddress: string, path: string, method: string, headers: { [key in string]?: string },
/**
 * Null if the body is longer than the route allows.
 */
body: string | null, };
export type ImageData = { mediaType: string, base64: string, };
export type ImportBody = { selections: Array<string>, workspace?: Target, with?: string, copy?: boolean, archiveEarlier?: boolean,
/**
 * A name of the caller's choice, with which it can cancel this import.
 */
ticket?: string,
/**
 * The batch id from an earlier report, to add this import to that batch.
 */
batch?: string, };
export type ImportLine = { "type": "progress" } & Progress | { "type": "complete", result: Report, } | { "type": "error", error: string, code: string, message: string, };
export type Imported = { key: string, sessionId: string, cwd: string, workspaceId?: string, with: string,
/**
 * How many were written.
 */
messages: number, leftOut: Record<string, number>,
/**
 * The session is in a turn, and gets the messages when that ends.
 */
pending?: boolean,
/**
 * The session comes back from DSH's archive.
 */
restored?: boolean,
/**
 * The variables whose value is redacted in it, and looks like an ordinary word.
 */
redactedWords?: Array<string>,
/**
 * The variables whose placeholders stand in the session where a copy would have the text.
 */
shreddedBy?: Array<string>,
/**
 * The session, in another folder, whose place it takes.
 */
movedFrom?: string,
/**
 * The session that `relay-dsh-plugin-claude` has for the same conversation, unless that is archived.
 */
earlierSessionId?: string, };
export type JobChange = { "type": "start", kind: string, label: string, } | { "type": "output", text: string, } | { "type": "end", status: string, text: string, };
export type JsonValue = number | string | boolean | Array<JsonValue> | { [key in string]?: JsonValue } | null;
export type KeyBody = { key: string, };
/**
 * The Workspace that a conversation would be imported into.
 */
export type Landing = { "kind": "existing", workspaceId: string, title: string, cwd: string, } | { "kind": "new", title: string, cwd: string, } | { "kind": "missing" };
export type LastImport = { at: number, imported: number, updated: number, skipped: number, errors: number, };
/**
 * The latest listing for the import dialog.
 */
export type LastScan = { at: number, candidates: number, problems: number, };
export type ListWorkspaces = Record<string, never>;
export type LiveAgent = { id: string, title: string, };
/**
 * The registry that DSH has in memory.
 */
export type LoadedRegistry = { version: RegistryVersion,
/**
 * When DSH's process started.
 */
startedAt: number, };
export type LogContent = { cwd: string, createdAt: number, title?: string, messages: Array<StoredMessage>, };
/**
 * Something for the session's log that no chunk can carry.
 */
export type LogRecord = { "type": "nestedCall", rootCallId: string, parentCallId: string, callId: string, name: string, arguments: JsonValue, } | { "type": "nestedResult", callId: string, isError: boolean, content: Array<ContentBlock>, } | { "type": "contextWindow", tokens: number, } | { "type": "retry", provider: string, isFirst: boolean, maxRetries: number, delayMs: number, failure: CodedError, };
export type LoggedCall = { name: string, command?: string | null, path?: string | null,
/**
 * A subagent made the call.
 */
isNested: boolean, };
export type LoggedEvent = { seq: number, } & ({ "type": "stepStart", step: number, } | { "type": "prompt", message: UserMessage, } | { "type": "route", provider: string, } | { "type": "reply", id: string, provider: string, isEmpty: boolean, } | { "type": "result", callId: string, } | { "type": "turnEnd", hasFailed: boolean, });
export type LoggedTurn = { startSeq: number,
/**
 * What the person typed. Any after the first is a steer.
 */
prompts: Array<TypedPrompt>, replyIds: Array<string>,
/**
 * The provider of the turn's last reply.
 */
provider?: string | null,
/**
 * The turn's last replay state.
 */
replay?: ReplayState | null,
/**
 * The turn's calls, except those that were refused or failed.
 */
calls: Array<LoggedCall>, };
export type Losses = {
/**
 * The calls whose changes no checkpoint covers: commands that are not read-only, MCP tools and patches.
 */
calls: Array<string>,
/**
 * Files that were edited without a checkpoint.
 */
files: Array<string>, };
export type MarkdownReply = { title: string, markdown: string, };
export type Match = { snippet: string,
/**
 * The snippet in three: before the match, the match, and after it.
 */
parts: [string, string, string], };
/**
 * One of an agent's commands, as DSH's menu lists it.
 */
export type MenuEntry = { name: string, description: string, hint: string | null,
/**
 * The text that a prompt must start with to run the command.
 */
trigger: string, };
export type MenuParams = { agent: string, cwd: string,
/**
 * The names of the session's other commands.
 */
taken: Array<string>,
/**
 * Whether to ask the agent for its commands again. A recent list is reused anyway.
 */
renews: boolean, };
export type MessageSource = { kind: string, };
/**
 * An agent as DSH offers it. `id` names both its preset and its provider.
 */
export type Mode = { id: string, name: string, description: string, defaultModel: string,
/**
 * Whether to register the preset at the start. Otherwise it is registered once the agent lists models.
 */
hasPreset: boolean, };
export type ModelContext = { contextWindow: number, };
/**
 * A model as DSH's adapter interface describes it.
 */
export type ModelInfo = { provider: string, id: string, name: string, description: string, inputModalities: Array<string>, context?: ModelContext, reasoning?: Reasoning, };
export type ModelParams = { agent: string, id: string, };
/**
 * A row in the chat that no model sees. The page words it in the person's language.
 */
export type Notice = { "kind": "agentChanged", agent: string,
/**
 * Set if this provider has never had the session's history.
 */
newProvider: string | null, } | { "kind": "changeRefused", agent: string, reason: string, } | { "kind": "backgroundTaskEnded", agent: string, } | { "kind": "diverged", agent: string, key: string, isRewound: boolean, } | { "kind": "limitClose", agent: string, limit: PlanLimit, } | { "kind": "serverFailed", agent: string, server: string, cause: string, } | { "kind": "serverSignedOut", agent: string, server: string, } | { "kind": "hookFailed", agent: string, hook: string, cause: string, } | { "kind": "settingsSkipped", agent: string, file: string, cause: string, } | { "kind": "secretHidden", variable: string, } | { "kind": "filesRestored", count: number, };
/**
 * An agent that can take over a failed turn.
 */
export type Offer = {
/**
 * The agent's name, as `/handover` takes it.
 */
agent: string, title: string,
/**
 * The agent has deleted its thread, and would start a new one from DSH's history.
 */
startsOver: boolean, };
export type OffersBody = { sessionId: string,
/**
 * The code of the error that ended the session's last turn.
 */
code: string, };
export type OffersReply = { offers: Array<Offer>, };
export type OpenBody = { sessionId: string, agent?: string, };
/**
 * Takes the write lock on a stored log, if it is free, and returns an outline of its events. For a new log it only
 * records the header. A session that is open in DSH is held instead of locked, unless it is in a turn.
 */
export type OpenLog = { header: Header, isStored: boolean,
/**
 * Limits the outline to the events from this provider's last replay state on, and checks new events as a log
 * of their own. The outline is empty unless the session is open and has such a state.
 */
fromPositionOf: string | null, };
export type OpenedLog = { events: Array<StoredEvent>, isWritable: boolean,
/**
 * The log's last turn has ended.
 */
isAtRest: boolean, };
export type Outcome = { "status": "imported" } & Imported | { "status": "updated" } & Imported | { "status": "skipped" } & Skipped | { "status": "failed" } & Failed;
/**
 * DSH's permission setting.
 */
export type Permissions = {
/**
 * `read-only`, `workspace-write` or `danger-full-access`.
 */
sandbox: string,
/**
 * `ask` or `never`.
 */
approval: string, plan: boolean, };
/**
 * Picks a model as the person would. With a `follow_up` it waits for the change, and then opens a turn.
 * False if the change was refused.
 */
export type PickModel = { sessionId: string, selection: Selection, followUp: FollowUp | null, };
/**
 * One usage limit of an agent's subscription plan, over a window of `minutes`.
 */
export type PlanLimit = { minutes: number | null,
/**
 * What the limit applies to, such as one model. Null if it applies to everything.
 */
subject: string | null, usedPercent: number | null,
/**
 * In epoch milliseconds.
 */
resetsAt: number | null, isClose: boolean, };
/**
 * Does nothing if the log has a notice with this id.
 */
export type PostNotice = { sessionId: string, id: string, notice: Notice, text: string, };
/**
 * A session whose next turn is held back until the engine has answered.
 */
export type PrepareParams = { choices: Choices,
/**
 * The name of the provider that is about to be asked.
 */
providerName?: string | null, };
export type Preview = { first: Array<PreviewLine>,
/**
 * How many entries lie between the two ends.
 */
between: number, last: Array<PreviewLine>,
/**
 * Set if the first match lies between the two ends.
 */
middle?: PreviewMiddle, leftOut: Record<string, number>, };
export type PreviewBody = { key: string,
/**
 * What was searched for.
 */
text?: string, };
export type PreviewLine = { kind: EntryKind, text: string,
/**
 * The text before the match, the match, and the text after it.
 */
parts?: [string, string, string], };
export type PreviewMiddle = {
/**
 * How many entries lie between the preview's `first` and these lines.
 */
offset: number, lines: Array<PreviewLine>, };
export type Problem = { source: string, message: string, };
export type Progress = { completed: number, total: number, key: string,
/**
 * How much is done of the conversation after the completed ones.
 */
fraction: number,
/**
 * Set once `key` is done.
 */
outcome?: Outcome, };
export type PromptsReply = { prompts: Array<RewindPoint>, };
/**
 * Updates a closed session's title and time in DSH's list, on open pages too.
 */
export type PublishSession = { sessionId: string, };
export type ReadChoices = { sessionId: string, };
/**
 * The `config` of the plugin's row, for the one-shot writer.
 */
export type ReadConfig = Record<string, never>;
/**
 * The messages among an open session's events from `from` up to `to`.
 */
export type ReadHistory = { sessionId: string, from: number, to: number, };
export type ReadImage = { attachment: Attachment, };
export type ReadLog = { sessionId: string, };
/**
 * The folder of the logs, for the one-shot writer.
 */
export type ReadLogRoot = Record<string, never>;
export type ReadPolicy = { sessionId: string, };
export type ReadRegistryVersion = Record<string, never>;
/**
 * This method, `session/branch`, `session/rename` and `session/choices` open the session if it is closed.
 */
export type ReadTurns = { sessionId: string, };
export type Reasoning = { efforts: Array<Effort>, };
export type RedactionReply = {
/**
 * Warnings by key. A conversation without any is left out.
 */
warnings: { [key in string]?: RedactionWarning }, };
/**
 * The same redaction warnings as in an import's report.
 */
export type RedactionWarning = { redactedWords: Array<string>, shreddedBy: Array<string>, };
/**
 * Two registries are the same if these are.
 */
export type RegistryVersion = {
/**
 * In their order, each as its id and the time of its last change.
 */
workspaces: Array<[string, string]>, archived: Array<string>, pinned: Array<string>, };
export type ReleaseSession = { sessionId: string, };
/**
 * The details of an answer that DSH's plain yes or no cannot carry. The page sends them just before the answer.
 */
export type Remark = { id: string, remember?: Remember,
/**
 * Why the call is rejected, for the model.
 */
reason?: string, };
export type Remember = "session" | "always";
export type RenameSession = { sessionId: string, title: string, };
/**
 * DSH keeps an adapter's state under `response`.
 */
export type Replay = { response: ReplayState, };
export type ReplayState = object;
export type Report = {
/**
 * What `gangway undo` takes. Null if no session was made or restored.
 */
batch: string | null, imported: Array<Imported>, updated: Array<Imported>, skipped: Array<Skipped>, errors: Array<Failed>, };
/**
 * True only for an explicit approval.
 */
export type RequestApproval = { sessionId: string, callId: string, toolName: string, reason: string, view: ApprovalView, };
export type ResultParams = { sessionId: string, callId: string, };
export type ResultReply = { content: Array<ContentBlock>,
/**
 * Set if the call failed.
 */
error: CallError | null, meta: JsonValue | null,
/**
 * What one of DSH's own tools returned.
 */
value: JsonValue | null,
/**
 * Set if the call changed the to-do list.
 */
todos: JsonValue | null, entersPlanMode: boolean, };
/**
 * A request to rewind. With neither `files` nor `conversation`, it only previews what restoring the files would do.
 */
export type Rewind = { sessionId: string, promptId: string, files?: boolean, conversation?: boolean,
/**
 * The files that the person was shown. Restoring is refused if it would change any other.
 */
previewed?: Array<string>, };
/**
 * A prompt that began a turn.
 */
export type RewindPoint = { id: string, time: number,
/**
 * The start of the prompt's text.
 */
preview: string,
/**
 * The ids of the replies between this prompt and the next point.
 */
replyIds: Array<string>, };
export type Rewound = {
/**
 * The files that are restored. Those inside the session's folder are relative to it.
 */
files: Array<string>,
/**
 * How many other files the agent did not restore.
 */
skipped: number, losses: Losses,
/**
 * The prompt's text, and how many attachments it had besides.
 */
text: string, attachments: number, branchId: string | null, };
export type Route = { path: string, maxBodyBytes: number,
/**
 * False for a route whose callers the engine authorises itself, without DSH's login check.
 */
needsLogin: boolean, };
export type RuleView = { text: string, isFolder: boolean, };
/**
 * Runs one of DSH's tools under DSH's permissions, with no card.
 */
export type RunTool = { sessionId: string, name: string, arguments: JsonValue, };
export type RunningDsh = { version: string,
/**
 * Null if a program other than DSH's launcher has started DSH.
 */
profile: string | null, };
export type SaveBody = { changes: Record<string, unknown>,
/**
 * The person has agreed that saving ends the running work.
 */
interrupt?: boolean, };
/**
 * Null if DSH refuses the image.
 */
export type SaveImage = { mediaType: string, base64: string, };
export type SaveReply = { saved: boolean,
/**
 * What is wrong with each invalid change, by its key.
 */
problems: { [key in string]?: string },
/**
 * How many sessions and imports are running, which saving would end.
 */
running: number, };
export type SavedRulesView = { rules: Array<RuleView>, file: string, };
export type ScanBody = { adapterIds?: Array<string>,
/**
 * The `nextCursor` of the page before.
 */
cursor?: string,
/**
 * Adds DSH's own sessions, as naming `dsh` does.
 */
withDsh?: boolean, withHidden?: boolean, };
export type ScanError = { sessionId: string, code: string, message: string, };
export type ScanLine = { "type": "page", candidates: Array<Candidate>, total: number, } | { "type": "complete", problems: Array<Problem>, stranded: Array<Stranded>, } | { "type": "error", error: string, message: string, };
export type ScanReply = { candidates: Array<Candidate>, problems: Array<Problem>,
/**
 * The number of candidates on all pages together.
 */
total: number, nextCursor: string | null, stranded: Array<Stranded>, };
export type SearchBody = { text: string, adapterIds?: Array<string>, withHidden?: boolean, };
export type SearchLine = { "type": "hit", session: Hit, } | { "type": "complete", problems: Array<Problem>, } | { "type": "error", error: string, message: string, };
export type SearchReply = { sessions: Array<Hit>, problems: Array<Problem>, };
export type Selection = { provider: string, model: string, reasoningEffort?: string, };
export type SelectionFix = {
/**
 * The mode to change to, once no turn runs.
 */
preset: string | null, select: Selection | null, saveDefault: Selection | null, };
export type SelectionParams = { choices: Choices,
/**
 * The person has just picked a model, which DSH also saves as its default.
 */
isPick: boolean,
/**
 * Why DSH could not change the session's mode.
 */
obstacle?: string | null, };
export type SessionBody = { sessionId: string, };
export type SessionParams = { sessionId: string, };
export type SessionTurns = { cwd: string, title?: string | null, isRunning: boolean,
/**
 * The kinds of the session's background jobs that are still running.
 */
runningJobs: Array<string>, turns: Array<LoggedTurn>, };
export type SetPlanMode = { sessionId: string, isActive: boolean, };
export type Setting = {
/**
 * The key as in the YAML, with dots between the levels of a nested key.
 */
key: string,
/**
 * Null if the profile leaves it out.
 */
value: any, default: any, } & ({ "kind": "choice", options: Array<string>, } | { "kind": "switch" } | { "kind": "number", least: number, } | { "kind": "names" } | { "kind": "command", agent: string, });
export type SettingsReply = { settings: Array<Setting>, };
export type Skip = "subagent" | "migration-required" | "folder-gone" | "unfinished-import";
export type SkipReason = "already-imported" | "cancelled" | "both-continued" | "source-rewound";
export type Skipped = { key: string, reason: SkipReason,
/**
 * What to do about it, where there is something.
 */
message?: string, sessionId?: string,
/**
 * The variables whose placeholders stand in the session where a copy would have the text.
 */
shreddedBy?: Array<string>, };
export type Source = { id: string, title: string, available: boolean, roots: Array<string>, };
export type SourcesReply = { sources: Array<Source>,
/**
 * DSH's own store. It is not among `sources`, since it has nothing to import.
 */
dsh: Source,
/**
 * The agents that can continue an import, besides DSH's own.
 */
agents: Array<LiveAgent>, };
/**
 * One agent's total in a session.
 */
export type Spent = { agent: string, input: number | null, output: number | null, cacheRead: number | null, cacheWrite: number | null, dollars: number | null, };
/**
 * Checks the next part of an open log, and keeps it in memory for `log/write`.
 */
export type StagePart = { sessionId: string, events: DshEvent[], };
export type StartParams = {
/**
 * The plugin's version. It can differ from the engine's if DSH added the plugin from the repository.
 */
version: string, dshHome: string,
/**
 * Where the profile keeps its sessions' logs.
 */
logRoot: string | null, config: unknown, };
export type StartReply = { routes: Array<Route>, modes: Array<Mode>, commands: Array<CommandInfo>, };
export type Status = "ready" | "recoverable" | "imported" | "new-turns";
export type StatusReply = { config: object, lastScan: LastScan | null, inFlight: Progress | null, lastImport: LastImport | null, };
export type SteerParams = { sessionId: string, message: UserMessage, };
export type StepItem = { "type": "chunk", chunk: Chunk, } | { "type": "mirror", callId: string,
/**
 * The name of the stand-in tool to register for the call. Null if DSH has that tool itself.
 */
standIn: string | null,
/**
 * The result to show if the wait is cut short. It is sent in advance, since the engine may be gone by then.
 */
ifStopped: ResultReply, } | { "type": "record", record: LogRecord, } | { "type": "select", selection: Selection, };
export type StepParams = { sessionId: string, agent: string, preset?: string | null,
/**
 * The provider that the picker named as the turn began.
 */
picked?: string | null, cwd: string, model: string, effort?: string | null, policy: Permissions, tools: Array<ToolSchema>,
/**
 * This agent's latest replay state in the log.
 */
replay?: ReplayState | null,
/**
 * The log's events after that replay state. They start at the event `recent_from`.
 */
recent: Array<LoggedEvent>, recentFrom: number,
/**
 * How many events a branch has from its parent.
 */
inherited: number,
/**
 * The messages that already wait for the next step.
 */
steers: Array<UserMessage>, };
/**
 * A stored event without its content.
 */
export type StoredEvent = { type: string, time: number, messageId?: string, sourceKind?: string,
/**
 * Of a response or a request.
 */
provider?: string,
/**
 * The first 100 characters of a prompt.
 */
opening?: string,
/**
 * Why a turn ended.
 */
ending?: string,
/**
 * Any provider's, so not always a [`ReplayState`].
 */
replayState?: unknown,
/**
 * How many of its blocks are not empty.
 */
blocks?: number, errorCode?: string,
/**
 * DSH's estimate for the message.
 */
tokens?: number, surfaceOp?: unknown, };
export type StoredMessage = { seq: number, time: number, surfaceOp: unknown, message: { id: string }, };
/**
 * A DSH session whose Claude session is gone. Importing its key with an agent hands it over.
 */
export type Stranded = { key: string, sessionId: string, };
export type Summary = { trigger: Trigger, at: number, attachedCount: number,
/**
 * Workspaces.
 */
createdCount: number,
/**
 * Sessions that have no Workspace, where this scan may not create one.
 */
deferredCount: number,
/**
 * The folders of those that a sync could give one.
 */
missingWorkspaces: { [key in string]?: number }, skipCounts: { [key in Skip]?: number }, errorCount: number, errors: Array<ScanError>, };
export type Target = Auto | Chosen;
export type TargetsReply = { targets: Array<TerminalTarget>, };
export type TaskParams = { sessionId: string, taskId: string, };
export type TerminalReply = { command: string, };
/**
 * An installed agent whose terminal can take a session.
 */
export type TerminalTarget = { agent: string, title: string,
/**
 * The session's thread with this agent is up to date, so no export is needed.
 */
isCurrent: boolean, };
export type TokenUsage = { inputTokens: number, outputTokens: number, cacheReadTokens: number, cacheWriteTokens: number, };
export type ToolOutcome = { isError: boolean, content: Array<UserBlock>, value: unknown, };
/**
 * One of DSH's own tools.
 */
export type ToolSchema = { name: string, description: string, parameters: object, };
export type Trigger = "startup" | "watch" | "schedule" | "visible" | "manual";
export type TurnEndParams = { sessionId: string,
/**
 * DSH's reason for the end of the turn, such as `aborted`.
 */
reason: string, };
export type TypedPrompt = { id: string, time: number, text: string, attachments: number, };
export type UnarchiveSession = { sessionId: string, };
export type UndoBody = { batch?: string, dryRun?: boolean, };
export type UndoReport = { batch: string,
/**
 * DSH Web has yet to carry it out. The lists then say what it will do.
 */
pending: boolean, archived: Array<UndoneSession>,
/**
 * Those that were continued in DSH, or are at work.
 */
kept: Array<UndoneSession>,
/**
 * By their folders.
 */
removedWorkspaces: Array<string>, };
export type UndoneSession = { sessionId: string, key: string | null, title: string, };
/**
 * Shows a background task in DSH's list of jobs.
 */
export type UpdateJob = { sessionId: string, taskId: string, change: JobChange, };
export type UserBlock = { "type": "text", text: string, } | { "type": "image", attachment: Attachment, } | { "type": "other" };
export type UserMessage = { id: string, source: MessageSource, content: Array<UserBlock>, };
/**
 * Checks the log as a whole.
 */
export type VerifyLog = { sessionId: string, };
export type Wake = "started" | "wasBusy" | "replaced";
/**
 * Opens a turn for this agent with a notice. If a turn is running, waits for it to end and opens none.
 */
export type WakeTurn = { sessionId: string, agent: string, messageId: string, summary: string, };
export type WelcomeReply = { conversations: number, agents: number, };
export type WithdrawParams = { sessionId: string, messageId: string, };
export type Workspace = { id: string, path: string, title: string, sessionIds: Array<string>, };
/**
 * Writes the earliest staged part, durably.
 */
export type WritePart = { sessionId: string, };

export interface EngineMethods {
  'engine/start': { params: StartParams; reply: StartReply; item: null }
  'http/request': { params: HttpRequest; reply: null; item: HttpPart }
  'command/run': { params: CommandParams; reply: string; item: null }
  'live/models': { params: AgentParams; reply: Array<ModelInfo>; item: null }
  'live/model': { params: ModelParams; reply: ModelInfo; item: null }
  'live/commands': { params: MenuParams; reply: Array<MenuEntry>; item: null }
  'live/stopTask': { params: TaskParams; reply: null; item: null }
  'live/selection': { params: SelectionParams; reply: SelectionFix; item: null }
  'live/showChange': { params: PrepareParams; reply: null; item: null }
  'turn/prepare': { params: PrepareParams; reply: null; item: null }
  'live/checkFolder': { params: FolderParams; reply: null; item: null }
  'live/step': { params: StepParams; reply: null; item: StepItem }
  'live/steer': { params: SteerParams; reply: null; item: null }
  'live/withdraw': { params: WithdrawParams; reply: null; item: null }
  'live/result': { params: ResultParams; reply: ResultReply; item: LogRecord }
  'live/turnStopping': { params: SessionParams; reply: null; item: null }
  'live/turnEnded': { params: TurnEndParams; reply: null; item: null }
  'live/aside': { params: AsideParams; reply: Array<Chunk>; item: null }
}

export interface HostMethods {
  'config/read': { params: ReadConfig; reply: JsonValue; item: null }
  'log/root': { params: ReadLogRoot; reply: string | null; item: null }
  'log/open': { params: OpenLog; reply: OpenedLog; item: null }
  'log/read': { params: ReadLog; reply: LogContent; item: null }
  'history/read': { params: ReadHistory; reply: Array<StoredMessage>; item: null }
  'log/stage': { params: StagePart; reply: null; item: null }
  'log/verify': { params: VerifyLog; reply: null; item: null }
  'log/write': { params: WritePart; reply: null; item: null }
  'log/copy': { params: CopyLog; reply: null; item: null }
  'log/flush': { params: FlushLog; reply: null; item: null }
  'log/close': { params: CloseLog; reply: null; item: null }
  'image/save': { params: SaveImage; reply: Attachment | null; item: null }
  'image/read': { params: ReadImage; reply: ImageData; item: null }
  'session/publish': { params: PublishSession; reply: null; item: null }
  'dsh/about': { params: DescribeDsh; reply: RunningDsh; item: null }
  'dsh/loaded': { params: AwaitPlugins; reply: null; item: null }
  'workspace/list': { params: ListWorkspaces; reply: Array<Workspace>; item: null }
  'workspace/version': { params: ReadRegistryVersion; reply: LoadedRegistry; item: null }
  'session/archive': { params: ArchiveSession; reply: null; item: null }
  'session/unarchive': { params: UnarchiveSession; reply: null; item: null }
  'workspace/delete': { params: DeleteWorkspace; reply: null; item: null }
  'workspace/attach': { params: AttachSession; reply: string; item: null }
  'models/announce': { params: AnnounceModels; reply: null; item: null }
  'commands/announce': { params: AnnounceCommands; reply: null; item: null }
  'job/update': { params: UpdateJob; reply: null; item: null }
  'approval/request': { params: RequestApproval; reply: boolean; item: null }
  'policy/read': { params: ReadPolicy; reply: Permissions; item: null }
  'plan/set': { params: SetPlanMode; reply: null; item: null }
  'questions/ask': { params: AskQuestions; reply: Array<GivenAnswer>; item: null }
  'tool/run': { params: RunTool; reply: ToolOutcome; item: null }
  'turn/wake': { params: WakeTurn; reply: Wake; item: null }
  'session/hold': { params: HoldSession; reply: Held; item: null }
  'session/release': { params: ReleaseSession; reply: null; item: null }
  'session/tokens': { params: CountTokens; reply: number; item: null }
  'session/turns': { params: ReadTurns; reply: SessionTurns; item: null }
  'session/branch': { params: BranchSession; reply: string; item: null }
  'session/rename': { params: RenameSession; reply: null; item: null }
  'session/choices': { params: ReadChoices; reply: Choices; item: null }
  'session/pick': { params: PickModel; reply: boolean; item: null }
  'session/notice': { params: PostNotice; reply: null; item: null }
}

export interface Routes {
  '/session-import/sources': { params: null; reply: SourcesReply; item: null }
  '/session-import/scan': { params: ScanBody; reply: ScanReply; item: ScanLine }
  '/session-import/import': { params: ImportBody; reply: Report; item: ImportLine }
  '/session-import/undo': { params: UndoBody; reply: UndoReport; item: null }
  '/session-import/cancel': { params: CancelBody; reply: CancelReply; item: null }
  '/session-import/status': { params: null; reply: StatusReply; item: null }
  '/session-import/counts': { params: CountsBody; reply: CountsReply; item: null }
  '/session-import/redaction': { params: CountsBody; reply: RedactionReply; item: null }
  '/session-import/preview': { params: PreviewBody; reply: Preview; item: null }
  '/session-import/search': { params: SearchBody; reply: SearchReply; item: SearchLine }
  '/session-import/terminal': { params: KeyBody; reply: TerminalReply; item: null }
  '/session-import/welcome': { params: EmptyBody; reply: WelcomeReply; item: null }
  '/gangway/settings': { params: null; reply: SettingsReply; item: null }
  '/gangway/settings/save': { params: SaveBody; reply: SaveReply; item: null }
  '/gangway/health': { params: null; reply: HealthReply; item: null }
  '/session-agent/offers': { params: OffersBody; reply: OffersReply; item: null }
  '/session-agent/change': { params: ChangeBody; reply: ChangeReply; item: null }
  '/session-agent/approval': { params: Remark; reply: null; item: null }
  '/session-agent/status': { params: SessionBody; reply: AgentStatus; item: null }
  '/session-agent/prompts': { params: SessionBody; reply: PromptsReply; item: null }
  '/session-agent/rewind': { params: Rewind; reply: Rewound; item: null }
  '/session-export/targets': { params: SessionBody; reply: TargetsReply; item: null }
  '/session-export/terminal': { params: OpenBody; reply: ExportReport; item: null }
  '/session-export/markdown': { params: SessionBody; reply: MarkdownReply; item: null }
  '/session-adopt/scan': { params: AdoptBody; reply: Summary; item: null }
  '/session-adopt/status': { params: null; reply: AdoptStatus; item: null }
  '/api/relay/claude/import': { params: null; reply: null; item: null }
}
