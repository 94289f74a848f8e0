- insert:
    - id: gangway
      name: dsh-gangway

# DSH 0.2.1rc2 from PyPI has no Workspaces, because it ships dsh-host-directory-picker only inside other packages. On a PyPI
# build, and only if that import fails, this takes a copy that the build does have. The row itself stays enabled.
- id: workspace-controller
  disabled: !!js >-
    (process.execPath.includes('deepseek-harness-sdk-runtime') &&
      (globalThis.gangwayPickerHook ??= process.getBuiltinModule('node:module').registerHooks({
        resolve(name, at, next) {
          try { return next(name, at) } catch (error) {
            if (name !== '@deepseek-ai/dsh-host-directory-picker') throw error;
            return next(name, { ...at, parentURL: at.parentURL.replace(/dsh-web-app\/.*/, 'dsh-host-directory-picker-browse/lib/index.js') })
          }
        },
      })), false)

# The same build cannot load this row either, and would print a stack trace at every start.
- id: office-to-pdf
  disabled: !!js >-
    process.execPath.includes('deepseek-harness-sdk-runtime') &&
      JSON.parse(process.getBuiltinModule('node:fs').readFileSync(ctx.get('profileContext').installAnchor)).version === '0.2.1-rc.2'
