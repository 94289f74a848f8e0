import { conform } from './conformance.mjs'

conform('gemini')
