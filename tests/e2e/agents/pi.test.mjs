import { conform } from './conformance.mjs'

conform('pi')
