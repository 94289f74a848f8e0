# DSH 0.2.1rc2 from PyPI ships dsh-host-directory-picker only inside other packages, and its workspace
# controller fails to import it. This resolves that one import to a copy that the build does have.
- id: workspace-controller
  disabled: !!js >-
    (globalThis.pickerHook ??= process.getBuiltinModule('node:module').registerHooks({ resolve: (name, at, next) =>
      next(name, name === '@deepseek-ai/dsh-host-directory-picker' && at.parentURL.includes('/dsh-api-workspace-controller/')
        ? { ...at, parentURL: at.parentURL.replace(/dsh-web-app\/.*/, 'dsh-host-directory-picker-browse/lib/index.js') } : at) }), false)
- id: office-to-pdf
  disabled: true
