import { conform } from './conformance.mjs'

conform('opencode')
