// The parts of DSH's page that the client half uses, and how its files find each other.
// DSH loads these files as classic scripts, and serves only those named `client.<name>.js`.

import type * as React from 'react'
import type { Candidate, Outcome, Routes } from '../wire.js'

type Component<Props> = React.ComponentType<Props & { className?: string; children?: React.ReactNode }>
type Icon = Component<{ size?: number }>

export type Translate = (key: string, values?: Record<string, string | number>) => string

export interface Primitives extends Record<`Icon${string}`, Icon> {
  Button: Component<React.ComponentProps<'button'> & { variant?: string; size?: string; icon?: React.ReactNode }>
  Checkbox: Component<{ checked: boolean; onChange(on: boolean): void; label: React.ReactNode; disabled?: boolean }>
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
  Tag: Component<{ tone: string }>
  Tooltip: Component<{ label: string; side?: string; disabled?: boolean }>
  relativeTime(time: number, now: number): { unit: string; n: number }
  writeClipboard(text: string): Promise<boolean>
}

interface Modules {
  react: typeof React
  '@deepseek-ai/dsh-client-ui-primitives': Primitives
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
}

export interface PageContext {
  effect(setup: () => () => void): void
  locale: { register(namespace: string, strings: object): () => void }
  slots: {
    inject(name: string, register: () => unknown): void
    register(entry: object, component: React.ComponentType<any>): unknown
  }
  sessions: {
    refresh(): Promise<void>
    list: Store<{ byId: Record<string, { id: string; retainedBy: { mainView?: number } }> }>
  }
  workspaces: { list: Store<{ items: { workspaceId: string; path: string; title: string; sessionIds: string[] }[] }> }
  uiWorkspace: { openSession(id: string): void }
}

export interface RowActions {
  toggle(key: string, on: boolean): void
  open(sessionId: string): void
}

export interface ListProps {
  t: Translate
  groups: { id: string; title: string; rows: Candidate[] }[]
  selected: Set<string>
  outcomes: Map<string, Outcome>
  busy: boolean
  actions: RowActions
}

export interface DialogProps {
  t: Translate
  parts: Parts
  ctx: PageContext
  onClose(): void
}

/** What the `client.<name>.js` files export between them. */
export interface Parts {
  strings: object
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
  isEligible(row: Candidate, outcome: Outcome | undefined): boolean
  List: React.ComponentType<ListProps>
  Dialog: React.ComponentType<DialogProps>
}

declare global {
  interface Window {
    __ModuleLoader__: {
      load(module: { id: string; chunk: string; factory(use: Require): Partial<Parts> }): void
      load(module: { id: string; factory(use: Require): { inject: string[]; apply(ctx: PageContext): unknown } }): void
    }
  }
}
