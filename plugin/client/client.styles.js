// Colours are DSH's theme variables only, so the UI follows DSH's light or dark theme.
window.__ModuleLoader__.load({
  id: 'dsh-gangway',
  chunk: 'client.styles.js',
  factory: () => ({
    styles: `
.gw-footer { display: flex; flex: 1; flex-direction: column; min-width: 0; margin: 0 -2px -2px }
.gw-entry {
  position: relative; display: flex; align-items: center; gap: 8px; width: 100%; height: 36px; padding: 0 10px 0 8px;
  border: none; border-radius: var(--dsw-radius-md); background: none; cursor: pointer;
  color: var(--dsw-alias-label-primary); font: inherit; font-size: 14px; white-space: nowrap;
}
.gw-entry:hover, .gw-row:hover { background: var(--dsw-alias-interactive-bg-hover) }
.gw-entry[aria-busy=true] svg { animation: gw-spin 1s linear infinite }
@keyframes gw-spin { to { rotate: 360deg } }
@media (prefers-reduced-motion) { .gw-entry[aria-busy=true] svg { animation: none; opacity: 0.5 } }
.gw-badge {
  margin-left: auto; padding: 0 5px; border-radius: 8px; font-size: 11px; line-height: 16px;
  background: var(--dsw-alias-state-business-primary); color: var(--dsw-alias-bg-base);
}
div.gw-sync { width: min(560px, 100%) }
.gw-sync-folders { display: grid; gap: 8px; max-height: 40vh; overflow-y: auto; overflow-wrap: anywhere }
.gw-rail { flex: none; gap: 4px; margin: 0 }
.gw-rail .gw-entry { justify-content: center; width: 36px; padding: 0 }
.gw-rail .gw-badge { position: absolute; top: -2px; right: -4px }

div.gw-dialog { width: min(920px, 100%); height: min(780px, 100dvh - 48px); overflow-y: auto }
.gw-content, .gw-content > :last-child { display: flex; flex: 1 0 auto; flex-direction: column }
.gw-body { position: relative; flex: 1; min-height: 300px }
.gw-dialog [aria-disabled=true], .gw-folder-choice [aria-disabled=true] { opacity: 0.4; cursor: not-allowed }
.gw-dialog button { flex: none }
.gw-dialog kbd { padding: 0 3px; border-radius: 3px; background: var(--dsw-alias-interactive-bg-hover); font-family: var(--ds-font-family-code) }
.gw-browse, .gw-preview { position: absolute; inset: 0; display: flex; flex-direction: column; gap: 8px }
.gw-dialog input::placeholder, .gw-folder-choice input::placeholder, .gw-approval input::placeholder { color: var(--dsw-alias-label-tertiary) }
.gw-covered { visibility: hidden }
.gw-filters, .gw-foot { display: grid; grid-template-columns: minmax(0, 1fr); gap: 8px }
.gw-search { flex: 1 1 200px; min-width: 0 }
.gw-menus select, .gw-field select {
  min-width: 0; height: 28px; padding: 0 4px; border: 0.5px solid var(--dsw-alias-border-l3); border-radius: var(--dsw-radius-sm);
  background: var(--dsw-alias-bg-layer-2); color: var(--dsw-alias-label-primary); font: inherit; font-size: 12px;
}
.gw-pointers button { color: var(--dsw-alias-state-business-primary) }
.gw-bar.gw-pointers { gap: 0 }
.gw-bar.gw-pointers:empty { display: none }
.gw-foot { flex: 1; min-width: 0 }
.gw-result { outline: none; font-size: 13px }
.gw-batch { justify-content: flex-end }
.gw-lead { flex: 1 1 280px; min-height: 36px }
.gw-lead .gw-label { flex: none }
div.gw-folder-choice { width: min(520px, 100%); overflow-wrap: anywhere }
.gw-bar { display: flex; flex-wrap: wrap; align-items: center; gap: 8px }
.gw-line { display: flex; align-items: center; gap: 6px; min-width: 0 }
.gw-fill { flex: 1; min-width: 0 }
.gw-lead progress { flex: 1; min-width: 0; accent-color: var(--dsw-alias-state-business-primary) }
.gw-agents { max-width: 100%; overflow-x: auto }
/* Equal-width segments would not fit all agents. DSH's sliding highlight needs equal widths, so it is replaced. */
.gw-agents > [role=tablist] { width: max-content; grid-auto-columns: auto }
.gw-agents [role=tablist] > :not([role=tab]) { display: none }
.gw-agents [role=tab] { padding: 0 10px }
.gw-agents [aria-selected=true] { background: var(--dsw-alias-bg-layer-1); box-shadow: var(--dsw-elevation-soft) }
.gw-facts label, .gw-facts label span { font-size: inherit }
.gw-label { margin: 0; color: var(--dsw-alias-label-secondary); font-size: 13px }
.gw-notices { display: grid; flex: 1; gap: 4px; max-height: 68px; overflow-y: auto; font-size: 12px; line-height: 18px }
.gw-list, .gw-transcript {
  flex: 1; min-height: 0; overflow-y: auto;
  border: 0.5px solid var(--dsw-alias-border-l3); border-radius: var(--dsw-radius-md);
}
.gw-empty {
  display: grid; place-content: center; text-align: center; white-space: pre-line; overflow-wrap: anywhere;
  color: var(--dsw-alias-label-tertiary); font-size: 13px; line-height: 22px;
}

.gw-item { position: absolute; top: 0; left: 0; width: 100% }
.gw-group { margin: 0; padding: 10px 12px 4px; color: var(--dsw-alias-label-tertiary); font-size: 12px; font-weight: 500; line-height: 18px }
.gw-row { display: flex; gap: 12px; padding: 8px 12px }
.gw-row-main { flex: 1; min-width: 0 }
.gw-row-side { display: flex; flex: none; flex-direction: column; align-items: flex-end; gap: 8px }
label.gw-title { display: flex; min-width: 0; font-size: 14px; line-height: 22px }
.gw-title + * { flex: none }
.gw-title span, .gw-facts > span, .gw-preview h3 { overflow: hidden; text-overflow: ellipsis; white-space: nowrap }
.gw-facts { display: flex; align-items: center; gap: 8px; padding-left: 22px; color: var(--dsw-alias-label-tertiary); font-size: 12px; line-height: 19px }
.gw-facts code { flex: 0 1000 auto; overflow: hidden; text-overflow: ellipsis; white-space: nowrap; font-size: 11px; user-select: all }
.gw-facts.gw-error > span { white-space: inherit }
.gw-snippet, .gw-advice { color: var(--dsw-alias-label-secondary) }
.gw-snippet mark, .gw-said mark { background: none; color: var(--dsw-alias-state-business-primary); font-weight: 600 }
.gw-link { display: flex; flex: none; padding: 2px; border: none; background: none; color: inherit; font: inherit; font-size: 12px; cursor: pointer }
.gw-row-side .gw-link { padding: 2px 8px }
.gw-link:hover { color: var(--dsw-alias-state-business-primary) }
.gw-error { color: var(--dsw-alias-state-error-primary); white-space: pre-line; overflow-wrap: anywhere }
@media (width < 640px) {
  div.gw-dialog { position: fixed; inset: 0; width: auto; height: auto; max-height: none; gap: 8px; padding-bottom: 12px; border-radius: 0 }
  .gw-dialog > :last-child, .gw-dialog .gw-content > * { padding-inline: 12px }
  .gw-dialog .gw-content > :first-child { padding-block: 8px 2px }
  .gw-dialog .gw-content > p { font-size: 12px; line-height: 17px }
  .gw-dialog .gw-content > :last-child { margin-top: 8px }
  .gw-bar.gw-pills { flex-wrap: nowrap; overflow-x: auto }
  .gw-bar.gw-menus { gap: 4px }
  .gw-menus select { flex: 1 1 48% }
  .gw-menus > .gw-fill { flex-basis: 80px; overflow: hidden; text-overflow: ellipsis; white-space: nowrap }
  .gw-pills, .gw-agents { padding-right: 24px; mask-image: linear-gradient(to left, transparent, black 24px) }
  .gw-row { flex-direction: column; gap: 2px }
  .gw-row-side { flex-flow: row wrap; align-items: center; justify-content: space-between; gap: 0; padding-left: 22px }
  .gw-row-side .gw-line { flex-wrap: wrap; gap: 0 }
  .gw-facts code { max-width: 9ch }
  .gw-snippet > span { white-space: normal; overflow-wrap: anywhere }
}

.gw-change, .gw-notice { margin: 0; color: var(--dsw-alias-label-tertiary); font-size: 13px; line-height: 20px }
.gw-change p { margin: 0; text-align: center }
.gw-divider { display: flex; align-items: center; gap: 12px; color: var(--dsw-alias-label-secondary) }
.gw-divider::before, .gw-divider::after { content: ''; flex: 1; border-top: 0.5px solid var(--dsw-alias-border-l3) }
.gw-offers { font-size: 13px }
.gw-notice { overflow-wrap: anywhere }
.gw-notice > code { display: block; font-family: var(--ds-font-family-code); font-size: 12px; white-space: pre-wrap }
.gw-warning { padding-left: 10px; border-left: 2px solid var(--dsw-alias-state-warn-primary); color: var(--dsw-alias-label-secondary) }
.gw-reply { white-space: pre-line }
.gw-reply b { margin-right: 8px; color: var(--dsw-alias-label-secondary); font-weight: 500 }
.gw-welcome {
  display: flex; align-items: flex-start; margin-bottom: 4px; padding: 6px; border-radius: var(--dsw-radius-md);
  background: var(--dsw-alias-interactive-bg-hover); color: var(--dsw-alias-label-secondary);
}
.gw-welcome > :first-child {
  flex: 1; padding: 0 2px; border: none; background: none; color: var(--dsw-alias-state-business-primary);
  font: inherit; font-size: 13px; line-height: 18px; text-align: start; cursor: pointer;
}
.gw-settings { font-size: 13px; line-height: 20px }
.gw-settings h3 { margin: 0; font-size: 14px; font-weight: 500 }
.gw-settings form { margin: 24px 0 }
.gw-settings form > .gw-bar { margin: 12px 0 8px }
.gw-settings ul { margin: 4px 0 0; padding: 0; list-style: none }
.gw-agent-states { min-height: 185px }
.gw-settings li, .gw-field { padding: 8px 0; border-bottom: 0.5px solid var(--dsw-alias-border-l3) }
.gw-settings li { display: grid; grid-template-columns: 120px 104px 1fr; align-items: baseline; justify-items: start; gap: 8px }
.gw-settings b { font-weight: 500 }
.gw-settings p { margin: 0 }
.gw-hint { color: var(--dsw-alias-label-tertiary); font-size: 12px; white-space: pre-line; overflow-wrap: anywhere }
.gw-hint code { font: 11px var(--ds-font-family-code) }
.gw-field { display: flex; flex-wrap: wrap; align-items: center; gap: 4px 16px }
.gw-field > :first-child { flex: 1 1 240px }
.gw-field > :last-child:not([type=checkbox]) { box-sizing: border-box; flex: 0 0 240px }
.gw-field input::placeholder { color: var(--dsw-alias-label-tertiary) }
.gw-field [type=checkbox] { accent-color: var(--dsw-alias-state-business-primary) }
@media (width < 640px) {
  .gw-settings li { grid-template-columns: 1fr auto }
  .gw-settings li > :last-child { grid-column: 1 / -1 }
}
.gw-command p, .gw-outcome > p { margin: 4px 0 }
.gw-command > div { display: flex; align-items: center; gap: 8px }
.gw-command > div > pre { flex: 1; min-width: 0; user-select: all }
.gw-command button { flex: none }
div.gw-leave { width: min(620px, 100%); font-size: 13px; line-height: 20px }
.gw-outcome { min-height: 104px; margin-top: 12px; color: var(--dsw-alias-label-secondary) }
.gw-command pre, .gw-approval-body pre {
  margin: 4px 0; padding: 8px 12px; border-radius: var(--dsw-radius-md); background: var(--dsw-alias-interactive-bg-hover);
  color: var(--dsw-alias-label-primary); font: 13px/20px var(--ds-font-family-code); white-space: pre-wrap; overflow-wrap: anywhere;
}

.gw-approval {
  box-sizing: border-box; width: calc(100% - 2 * var(--dsh-composer-side-clearance) - 32px); max-width: var(--dsh-chat-content-width);
  margin: 8px auto 12px; border: 1px solid var(--dsw-alias-state-warn-secondary); border-radius: var(--dsw-radius-xl);
  background: var(--dsw-specific-input-major); box-shadow: var(--dsw-shadow-lv2); overflow: hidden; font-size: 13px; line-height: 20px;
}
.gw-approval-strip { display: flex; align-items: center; gap: 8px; padding: 9px 16px; background: var(--dsw-alias-state-warn-tertiary); color: var(--dsw-alias-state-warn-primary) }
.gw-approval-body { max-height: 40vh; padding: 12px 16px 0; overflow-y: auto }
.gw-approval h3 { margin: 0 0 4px; color: var(--dsw-alias-label-primary); font-size: 15px; font-weight: 500; line-height: 24px }
.gw-approval-body p { margin: 0; color: var(--dsw-alias-label-secondary); overflow-wrap: anywhere }
.gw-approval > .gw-error { margin: 8px 16px 0 }
.gw-approval .gw-bar { justify-content: flex-end }
.gw-approval > .gw-bar { padding: 12px 16px 14px }
.gw-reason { flex: 1 1 200px }
.gw-rules { display: grid; grid-template-columns: auto 1fr; gap: 0 12px; max-height: 20vh; margin: 8px 16px 0; overflow-y: auto; color: var(--dsw-alias-label-tertiary); font-size: 12px }
@media (width < 600px) { .gw-rules { display: block } }
.gw-rules:empty { display: none }
.gw-rules > div { display: contents }
.gw-rules dd { margin: 0; overflow-wrap: anywhere }
.gw-rules code { margin-right: 8px; color: var(--dsw-alias-label-secondary); font-family: var(--ds-font-family-code) }

.gw-meter, .gw-rewind-button {
  display: inline-flex; align-items: center; gap: 6px; padding: 1px 8px; border: none; border-radius: var(--dsw-radius-sm); background: none;
  color: var(--dsw-alias-label-tertiary); font: inherit; font-size: 12px; line-height: 20px; white-space: nowrap; cursor: pointer;
}
.gw-meter:hover, .gw-rewind-button:hover, .gw-points label:hover { background: var(--dsw-alias-interactive-bg-hover) }
.gw-usage { font-size: 13px; line-height: 22px }
.gw-usage h3, .gw-effects h3 { margin: 12px 0 2px; font-size: 13px; font-weight: 500 }
.gw-usage dl, .gw-limit { display: grid; grid-template-columns: auto 1fr; column-gap: 12px; margin: 0; color: var(--dsw-alias-label-secondary) }
.gw-usage dd, .gw-limit span + span { margin: 0; text-align: right; font-variant-numeric: tabular-nums }
.gw-usage .gw-label { margin-top: 12px; font-size: 12px }
.gw-limit progress { grid-column: 1 / -1; width: 100%; height: 6px; margin-bottom: 8px; border: none; border-radius: 3px; overflow: hidden; background: var(--dsw-alias-border-l3); color: var(--dsw-alias-state-business-primary); appearance: none }
.gw-limit progress::-webkit-progress-bar { background: none }
.gw-limit progress::-webkit-progress-value { background: currentcolor }
.gw-limit progress::-moz-progress-bar { background: currentcolor }
.gw-meter.gw-close, .gw-limit.gw-close, .gw-close progress { color: var(--dsw-alias-state-warn-primary) }

.gw-rewind-button { justify-content: center; width: 28px; height: 28px; padding: 0 }
.gw-rewind-button svg { scale: -1 1 }
div.gw-rewind { width: min(620px, 100%); font-size: 13px; line-height: 20px }
.gw-points { max-height: 24vh; overflow-y: auto; border: 0.5px solid var(--dsw-alias-border-l3); border-radius: var(--dsw-radius-md) }
.gw-points label { display: flex; align-items: center; gap: 8px; padding: 7px 12px; cursor: pointer }
.gw-points input { flex: none; margin: 0; accent-color: var(--dsw-alias-state-business-primary) }
.gw-points span { flex: 1; min-width: 0; overflow: hidden; text-overflow: ellipsis; white-space: nowrap }
.gw-points time { flex: none; color: var(--dsw-alias-label-tertiary); font-size: 12px }
.gw-effects { height: 24vh; overflow-y: auto }
.gw-effects p { margin: 12px 0 0; color: var(--dsw-alias-label-secondary) }
.gw-effects ul { margin: 0; padding: 0; list-style: none; color: var(--dsw-alias-label-secondary); font: 12px/20px var(--ds-font-family-code); white-space: pre-wrap; overflow-wrap: anywhere }

.gw-preview h3 { margin: 0 0 0 4px; font-size: 14px; font-weight: 500 }
.gw-transcript { padding: 8px 12px; font-size: 13px; line-height: 20px }
.gw-said { display: grid; grid-template-columns: 64px 1fr; padding: 4px 0 }
.gw-said b { color: var(--dsw-alias-label-tertiary); font-size: 12px; font-weight: 500 }
.gw-said p { min-width: 0; margin: 0; white-space: pre-wrap; overflow-wrap: anywhere }
.gw-user p { font-weight: 500 }
.gw-tool-result p, .gw-note p, .gw-compaction p { color: var(--dsw-alias-label-secondary); font-size: 12px }
`,
  }),
})
