// The pinned agents: how each is pointed at the scripted model, and what its tools are called.

const patch = (body) => ['apply_patch', `*** Begin Patch\n${body}\n*** End Patch\n`]

const skill = (folder) => [
  `${folder}/tidy/SKILL.md`,
  '---\nname: tidy\ndescription: Tidy up\n---\nSweep under the rug.\n',
]

const QUESTION = { header: 'Colour', question: 'Which colour is welcome?' }
const OPTIONS = ['Red', 'Blue'].map((label) => ({ label, description: label }))

export const AGENTS = {
  claude: {
    mode: 'claude-code',
    name: 'Claude Code',
    settings: '.claude/settings.json',
    otherModel: 'haiku',
    setUp(world, _, more = {}) {
      world.write(this.settings, JSON.stringify(more))
      world.env.CLAUDE_CODE_ENABLE_TODO_TOOLS = '1'
    },
    /** Settings under which it runs `touch` unasked. */
    allowing: { permissions: { allow: ['Bash(touch:*)'] } },
    /** The arguments for one turn outside DSH, in a new thread or in the one with this id. */
    turn: (prompt, id) => ['-p', prompt, ...(id ? ['--resume', id] : [])],
    /** The arguments with which it holds a thread open until its input closes. */
    hold: (id) => ['-p', '--verbose', '--input-format=stream-json', '--output-format=stream-json', '--resume', id],
    /** A request that it answers once it is holding. An agent without one is held in mid-turn instead. */
    greeting: { type: 'control_request', request_id: '1', request: { subtype: 'initialize' } },
    /** A file in the home that defines a command, and that command's name in DSH's menu. */
    command: [skill('shop/.claude/skills'), 'tidy'],
    background: (command) => ['Bash', { command, run_in_background: true }],
    shell: (command) => ['Bash', { command }],
    read: (file_path) => ['Read', { file_path }],
    write: (file_path, line) => ['Write', { file_path, content: `${line}\n` }],
    edit: (file_path, old_string, new_string) => ['Edit', { file_path, old_string, new_string }],
    search: (pattern) => ['Grep', { pattern }],
    todo: (subject) => ['TaskCreate', { subject, description: subject }],
    ask: ['AskUserQuestion', { questions: [{ ...QUESTION, options: OPTIONS, multiSelect: false }] }],
    /** The replies with which its model proposes a plan. */
    plan: (plan) => [
      (request) => {
        const [file_path] = /\/[\w./-]+\/plans\/[\w-]+\.md/.exec(JSON.stringify(request))
        return { tools: [['Write', { file_path, content: plan }]] }
      },
      { tools: [['ExitPlanMode', {}]] },
    ],
    hostTool: (name, input) => [`mcp__dsh__${name}`, input],
  },

  codex: {
    mode: 'codex-cli',
    name: 'Codex',
    settings: '.codex/config.toml',
    otherModel: 'gpt-6.1-sol',
    setUp(world, url, { rule, toml = '' } = {}) {
      if (rule) world.write('.codex/rules/default.rules', rule)
      world.write(
        this.settings,
        `model = "gpt-5.5"
model_provider = "scripted"
check_for_update_on_startup = false
analytics.enabled = false
# The whole throwaway home is in /tmp.
sandbox_workspace_write.exclude_slash_tmp = true
features = { plugins = false, apps = false, daemon_auto_start = false, daemon_updates = false }
model_providers.scripted = { name = "scripted", base_url = "${url}/v1", wire_api = "responses", request_max_retries = 0, stream_max_retries = 0 }
${toml}`,
      )
    },
    allowing: { rule: 'prefix_rule(pattern=["touch"], decision="allow")' },
    turn: (prompt, id) => ['exec', '--skip-git-repo-check', ...(id ? ['resume', id] : []), prompt],
    hold: (id) => ['exec', '--skip-git-repo-check', 'resume', id, 'Hold on'],
    command: [skill('shop/.agents/skills'), 'tidy'],
    background: (cmd) => ['exec_command', { cmd, yield_time_ms: 300 }],
    shell: (cmd) => ['exec_command', { cmd }],
    /** As a model asks for a command that changes something. */
    change: (cmd) => ['exec_command', { cmd, sandbox_permissions: 'require_escalated', justification: 'It writes.' }],
    read: (path) => ['exec_command', { cmd: `cat ${path}` }],
    write: (path, line) => patch(`*** Add File: ${path}\n+${line}`),
    edit: (path, before, after) => patch(`*** Update File: ${path}\n@@\n-${before}\n+${after}`),
    todo: (step) => ['update_plan', { plan: [{ step, status: 'pending' }] }],
    ask: ['request_user_input', { questions: [{ id: 'colour', ...QUESTION, options: OPTIONS }] }],
    plan: (plan) => [{ text: `<proposed_plan>\n${plan}\n</proposed_plan>` }],
    hostTool: (name, input) => [`mcp__dsh.${name}`, input],
  },

  pi: {
    mode: 'pi-cli',
    name: 'pi',
    settings: '.pi/agent/settings.json',
    otherModel: 'scripted/two',
    setUp(world, url, more) {
      const models = ['one', 'two'].map((id) => ({ id, reasoning: true, input: ['text', 'image'] }))
      const scripted = { baseUrl: `${url}/v1`, api: 'openai-completions', apiKey: 'made-up', models }
      world.write('.pi/agent/models.json', JSON.stringify({ providers: { scripted } }))
      const settings = { defaultProvider: 'scripted', defaultModel: 'one', compaction: { keepRecentTokens: 5 } }
      world.write(this.settings, JSON.stringify({ ...settings, ...more }))
      Object.assign(world.env, { PI_OFFLINE: '1', PI_TELEMETRY: '0' })
    },
    turn: (prompt, id) => [...(id ? ['--session', id] : []), '-p', prompt],
    hold: (id) => ['--mode', 'rpc', '--session', id],
    greeting: { type: 'get_state' },
    command: [skill('.pi/agent/skills'), 'skill-tidy'],
    shell: (command) => ['bash', { command }],
    read: (path) => ['read', { path }],
    write: (path, line) => ['write', { path, content: `${line}\n` }],
    edit: (path, oldText, newText) => ['edit', { path, edits: [{ oldText, newText }] }],
    hostTool: (name, input) => [`dsh_${name}`, input],
  },

  gemini: {
    mode: 'gemini-cli',
    name: 'Gemini CLI',
    settings: '.gemini/settings.json',
    otherModel: 'gemini-3-flash-preview',
    setUp(world, url, { policy, ...more } = {}) {
      if (policy) world.write('.gemini/policies/own.toml', policy)
      const settings = {
        security: { auth: { selectedType: 'gemini-api-key' }, folderTrust: { enabled: false } },
        model: { name: 'gemini-2.5-pro' },
        privacy: { usageStatisticsEnabled: false },
        general: { enableAutoUpdate: false, enableAutoUpdateNotification: false },
      }
      world.write(this.settings, JSON.stringify({ ...settings, ...more }))
      Object.assign(world.env, { GEMINI_API_KEY: 'made-up-gemini-key', GOOGLE_GEMINI_BASE_URL: url })
    },
    turn: (prompt, id) => [...(id ? ['--resume', id] : []), '-p', prompt],
    allowing: { policy: '[[rule]]\ntoolName = "*"\ndecision = "allow"\npriority = 999\nmodes = ["default", "plan"]' },
    hold: (id) => ['--resume', id, '-p', 'Hold on'],
    search: (pattern) => ['grep_search', { pattern }],
    plan: (plan) => [
      { tools: [['write_file', { file_path: 'plan.md', content: plan }]] },
      { tools: [['exit_plan_mode', { plan_filename: 'plan.md' }]] },
    ],
    shell: (command) => ['run_shell_command', { command }],
    read: (file_path) => ['read_file', { file_path }],
    write: (file_path, line) => ['write_file', { file_path, content: `${line}\n` }],
    edit: (file_path, old_string, new_string) => [
      'replace',
      { file_path, instruction: 'Edit', old_string, new_string },
    ],
    todo: (description) => ['write_todos', { todos: [{ description, status: 'pending' }] }],
    hostTool: (name, input) => [`mcp_dsh_${name}`, input],
  },

  opencode: {
    mode: 'opencode-cli',
    name: 'OpenCode',
    settings: '.config/opencode/opencode.json',
    otherModel: 'scripted/two',
    setUp(world, url, more) {
      const model = {
        modalities: { input: ['text', 'image'], output: ['text'] },
        limit: { context: 128_000, output: 8000 },
        reasoning: true,
      }
      const scripted = {
        npm: '@ai-sdk/openai-compatible',
        options: { baseURL: `${url}/v1`, apiKey: 'made-up' },
        models: { one: model, two: model },
      }
      const settings = {
        // OpenCode adds this to a file that lacks it.
        $schema: 'https://opencode.ai/config.json',
        autoupdate: false,
        share: 'disabled',
        model: 'scripted/one',
        enabled_providers: ['scripted'],
        provider: { scripted },
      }
      world.write(this.settings, JSON.stringify({ ...settings, ...more }))
      // As if it had installed the package for plugins, which it would otherwise try at every start.
      world.folder('.config/opencode/node_modules')
      const installed = { packages: { '': { dependencies: { '@opencode-ai/plugin': '*' } } } }
      world.write('.config/opencode/package-lock.json', JSON.stringify(installed))
      const offline = { OPENCODE_DISABLE_MODELS_FETCH: '1', OPENCODE_DISABLE_DEFAULT_PLUGINS: '1' }
      Object.assign(world.env, offline, { npm_config_offline: 'true' })
    },
    turn: (prompt, id) => ['run', ...(id ? ['--session', id] : []), ...prompt.split(' ')],
    allowing: { permission: 'allow', agent: { build: { permission: { bash: 'allow' } } } },
    hold: (id) => ['run', '--session', id, 'Hold', 'on'],
    // Not in `.opencode`: OpenCode would try to install packages there at each start, under a lock that outlasts a kill.
    command: [skill('shop/.agents/skills'), 'tidy'],
    shell: (command) => ['bash', { command, description: 'Run it' }],
    read: (filePath) => ['read', { filePath }],
    write: (filePath, line) => ['write', { filePath, content: `${line}\n` }],
    edit: (filePath, oldString, newString) => ['edit', { filePath, oldString, newString }],
    todo: (content) => ['todowrite', { todos: [{ content, status: 'pending', priority: 'high' }] }],
    hostTool: (name, input) => [`dsh_${name}`, input],
  },
}
