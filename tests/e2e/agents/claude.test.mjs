import { conform } from './conformance.mjs'

conform('claude')
