// Saves and reads images in DSH's attachment store.
import { isImageAdmissionError } from '@deepseek-ai/dsh-attachment'

/**
 * @param {import('../dsh.js').Context} ctx
 * @returns {import('./rpc.js').Handlers}
 */
export const imageHandlers = (ctx) => ({
  'image/save': ({ mediaType, base64 }) =>
    ctx.attachments.saveImage({ data: Buffer.from(base64, 'base64'), mediaType }).catch((error) => {
      if (isImageAdmissionError(error)) return null
      throw error
    }),

  async 'image/read'({ attachment }) {
    const { ref, data } = await ctx.attachments.readImage(attachment)
    return { mediaType: ref.mediaType, base64: Buffer.from(data).toString('base64') }
  },
})
