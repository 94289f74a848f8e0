import { conform } from './conformance.mjs'

conform('codex')
