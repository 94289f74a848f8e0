// Colours are DSH's theme variables only, so light and dark follow it.
window.__ModuleLoader__.load({
  id: 'dsh-gangway',
  chunk: 'client.styles.js',
  factory: () => ({
    styles: `
.gw-footer { display: flex; flex: 1; gap: 4px; min-width: 0; margin: 0 -2px -4px }
.gw-entry {
  display: flex; flex: 1; align-items: center; gap: 8px; min-width: 0; height: 42px; padding: 0 10px 0 8px;
  border: none; border-radius: var(--dsw-radius-md); background: none; cursor: pointer;
  color: var(--dsw-alias-label-primary); font: inherit; font-size: 14px; white-space: nowrap;
}
.gw-entry:hover { background: var(--dsw-alias-interactive-bg-hover) }
.gw-rail { flex: none; flex-direction: column; margin: 0 }
.gw-rail .gw-entry { flex: none; justify-content: center; width: 36px; height: 36px; padding: 0 }

div.gw-dialog { width: min(860px, 100%) }
.gw-list {
  height: min(460px, 100vh - 330px); min-height: 120px; overflow-y: auto;
  border: 0.5px solid var(--dsw-alias-border-l3); border-radius: var(--dsw-radius-md);
}
.gw-empty {
  display: grid; place-content: center; text-align: center; white-space: pre-line; overflow-wrap: anywhere;
  color: var(--dsw-alias-label-tertiary); font-size: 13px; line-height: 22px;
}
.gw-item { position: absolute; top: 0; left: 0; width: 100% }
.gw-group { margin: 0; padding: 10px 12px 4px; color: var(--dsw-alias-label-tertiary); font-size: 12px; font-weight: 500; line-height: 18px }
.gw-row { display: flex; align-items: center; gap: 8px; padding: 8px 12px }
.gw-row:hover { background: var(--dsw-alias-interactive-bg-hover) }
.gw-row-main { flex: 1; min-width: 0 }
label.gw-title { display: flex; min-width: 0; font-size: 14px; line-height: 22px }
.gw-title span, .gw-facts { overflow: hidden; text-overflow: ellipsis; white-space: nowrap }
.gw-facts { padding-left: 22px; color: var(--dsw-alias-label-tertiary); font-size: 12px; line-height: 19px }
.gw-error { color: var(--dsw-alias-state-error-primary); white-space: pre-line; overflow-wrap: anywhere }
.gw-problems { max-height: 60px; margin-bottom: 8px; overflow-y: auto; font-size: 12px; line-height: 18px }
.gw-bar { display: flex; flex: 1; flex-wrap: wrap; align-items: center; gap: 10px }
.gw-label { color: var(--dsw-alias-label-secondary); font-size: 13px }
.gw-fill { flex: 1 }
.gw-fill progress { width: 100%; accent-color: var(--dsw-alias-state-business-primary) }
`,
  }),
})
