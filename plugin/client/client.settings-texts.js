// The texts of the settings page and of the sidebar's welcome hint, in English and Chinese.

window.__ModuleLoader__.load({
  id: 'dsh-gangway',
  chunk: 'client.settings-texts.js',
  factory() {
    const settingsTexts = {
      welcome: ['Found {conversations} from {agents}', '找到来自 {agents}的 {conversations}'],
      'welcome.conversation': ['1 conversation', '1 段对话'],
      'welcome.conversations': ['{n} conversations', '{n} 段对话'],
      'welcome.agent': ['1 agent', '1 个智能体'],
      'welcome.agents': ['{n} agents', '{n} 个智能体'],
      'welcome.dismiss': ['Dismiss', '不再显示'],

      'health.agents': ['Agents', '智能体'],
      'health.again': ['Check again', '重新检查'],
      'health.checking': ['Checking…', '正在检查…'],
      'health.signedIn': ['Signed in', '已登录'],
      'health.signedOut': ['Signed out', '未登录'],
      'health.installed': ['Installed', '已安装'],
      'health.missing': ['Not installed', '未安装'],
      'health.broken': ['Not working', '无法使用'],
      'health.checks': ['Checks', '诊断'],
      'health.checks.hint': [
        'gangway doctor prints these too. They contain no message or secret, so you can paste them into a bug report.',
        'gangway doctor 也会输出这些检查（英文）。其中不含任何消息或密钥，可直接用于问题反馈。',
      ],
      'check.ok': ['OK', '正常'],
      'check.warning': ['Warning', '警告'],
      'check.error': ['Error', '错误'],

      'settings.title': ['Settings', '设置'],
      'settings.save': ['Save', '保存'],
      'settings.saving': ['Saving…', '正在保存…'],
      'settings.saved': ['Saved', '已保存'],
      'settings.unsaved': ['Not saved yet', '尚未保存'],
      'settings.yaml': [
        'These are saved in the profile’s cordis.patch.yml, where more can be set. Your other keys stay, but DSH drops the comments among Gangway’s.',
        '设置保存在配置文件 cordis.patch.yml 中，那里还有更多选项。其他键会保留，但 DSH 会去掉 Gangway 配置中的注释。',
      ],
      'settings.interrupt': ['Stop the work that is running?', '要停止正在进行的工作吗？'],
      'settings.running': [
        'Saving restarts Gangway, which ends running turns, background tasks and imports. At work now: {n}.',
        '保存会重启 Gangway，正在进行的对话轮次、后台任务和导入都会结束。当前有 {n} 项正在进行。',
      ],
      'settings.later': ['Not now', '暂不保存'],
      'settings.saveAnyway': ['Stop and save', '停止并保存'],

      'setting.follow': ['Follow terminals', '跟随终端'],
      'setting.follow.hint': [
        'Which sessions get the turns that you add outside DSH.',
        '哪些会话自动获得你在 DSH 之外新增的轮次。',
      ],
      'setting.follow.linked': ['Those that an agent runs', '由智能体运行的会话'],
      'setting.follow.all': ['Imports too', '也包括导入的会话'],
      'setting.follow.off': ['None', '不跟随'],
      'setting.autoImport': ['Import automatically', '自动导入'],
      'setting.autoImport.hint': ['Which new conversations come into DSH by themselves.', '哪些新对话会自动导入 DSH。'],
      'setting.autoImport.off': ['None', '不导入'],
      'setting.autoImport.workspaces': ['Those in a Workspace', '工作区内的对话'],
      'setting.autoImport.all': ['All', '全部'],
      'setting.autoCreateWorkspaces': ['Create Workspaces', '自动创建工作区'],
      'setting.autoCreateWorkspaces.hint': [
        'For the DSH sessions that an editor or a headless run makes.',
        '用于编辑器或无界面运行所创建的 DSH 会话。',
      ],
      'setting.redactIgnore': ['Variables that are not secret', '不视为密钥的变量'],
      'setting.redactIgnore.hint': [
        'Their values are never redacted. Separate names with commas.',
        '它们的值不会被隐藏。多个名称用逗号分隔。',
      ],
      'setting.contextBudgetTokens': ['History for DSH’s agent, in tokens', 'DSH 智能体的历史上限（token）'],
      'setting.contextBudgetTokens.hint': [
        'A longer one is compacted. Use about a third of your model’s window.',
        '超出的历史会被压缩。建议设为模型窗口的三分之一左右。',
      ],
      'setting.maxMessages': ['Messages in one import', '单次导入的消息上限'],
      'setting.maxMessages.hint': ['A longer conversation is refused.', '更长的对话会被拒绝。'],
      'setting.command': ['Command of {agent}', '{agent} 的命令'],
      'invalid.number': ['Enter a whole number of at least {least}.', '请输入不小于 {least} 的整数。'],
      'invalid.names': ['{problem}', '请只填写变量名。'],
      'invalid.command': ['{problem}', '找不到该程序。请填写 DSH 的 PATH 中的命令名，或完整路径。'],
      'invalid.choice': ['{problem}', '该值无效。'],
      'invalid.switch': ['{problem}', '该值无效。'],
    }
    return { settingsTexts }
  },
})
