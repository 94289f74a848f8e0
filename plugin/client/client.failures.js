// Chinese explanations of the engine's error codes. The engine's own messages are in English and have the details.

window.__ModuleLoader__.load({
  id: 'dsh-gangway',
  chunk: 'client.failures.js',
  factory() {
    /** A key starting with `_` matches that code with any agent's prefix. @type {Record<string, string>} */
    const CHINESE = {
      _NOT_FOUND: '找不到该智能体的命令。请先安装它，或在配置中指定它的路径。',
      _START_FAILED: '智能体无法启动。请确认它能在终端中运行。',
      _TOO_OLD: '智能体的版本过旧。请更新后重新发送。',
      _SIGNED_OUT: '智能体尚未登录，或密钥被拒绝。请在终端中登录后重新发送。',
      _FORBIDDEN: '模型提供方拒绝了请求。请检查账号的访问权限。',
      _PLAN_LIMIT: '已达到套餐用量上限。请等待重置，或改用其他模型或智能体。',
      _RATE_LIMITED: '请求过于频繁。请稍后重新发送。',
      _OVERLOADED: '模型提供方繁忙或无法连接。请稍后重新发送。',
      _RETRY: '请求失败，智能体正在重试。',
      _BILLING: '请求因计费问题被拒绝。请检查账户余额。',
      _MODEL_UNAVAILABLE: '当前账号无法使用该模型。请选择其他模型。',
      _TURN_FAILED: '智能体未能完成这一轮。发送消息即可继续。',
      _RESUME_FAILED: '智能体无法恢复这段对话。请还原它的记录，或用 /handover 从 DSH 保存的历史继续。',
      _IMPORTED_SESSION_RESUME_FAILED: '导入的会话无法启动。请按英文说明处理后重新发送。',
      _EXITED: '智能体意外退出。发送消息即可恢复对话。',
      _TIMEOUT: '智能体长时间没有响应，已被终止。请重新发送。',
      _SETTING_REFUSED: '智能体拒绝了当前设置。请更换模型、推理强度或权限后重新发送。',
      _REQUEST_REFUSED: '智能体拒绝了请求。请重新发送。',
      _SESSION_BUSY: '这段对话仍在进行，或被另一个进程占用。请等待、停止或退出它之后再试。',
      _SESSION_GONE: '智能体已删除这段对话。请用 /handover 从 DSH 保存的历史继续。',
      _SESSION_PRESENT: '该智能体仍保有这段对话。发送消息即可继续。',
      _FOLDER_GONE: '会话所在的文件夹已不存在。请还原它，或在“导入会话”中选择它的新位置。',
      _UNGUARDED: '无法把智能体限制在当前权限内。请解决其原因或更换权限后重新发送。',
      _UNSUPPORTED: '该智能体不支持这项操作。请发送其他消息，或改用其他智能体。',
      _UNSUPPORTED_REQUEST: '这项操作只有 DSH 自己的智能体才能完成。',
      _WRONG_MODE: '会话未能切换智能体，消息没有发给任何一方。请重新发送。',
      _EXPORT_FAILED: '智能体未能接收导出的会话。请确认它能在该文件夹中运行，然后重试。',
      _NO_TERMINAL: 'Gangway 不知道如何在终端中恢复该智能体的会话。',
      _LOCAL_PLUGINS_REQUIRE_SDK: '纯文本后端无法加载插件。请把后端设为 auto。',
      _IMAGES_REQUIRE_SDK: '纯文本后端无法发送图片。请移除图片，或把后端设为 auto。',
      _SESSION_IMPORT_UNAVAILABLE: '纯文本后端无法继续导入的会话。请把后端设为 auto。',

      HANDED_OVER: '你的下一条消息将由所选智能体回答。',
      STARTS_OVER: '你的下一条消息将开启该智能体的新会话，并带上这里的历史。',
      NEEDS_PAGE: '请在 DSH 页面中打开本会话，再发送 /rewind。',
      NOT_LINKED: '本会话还没有对应的智能体会话。请先发送一条消息。',
      INVALID_AGENT: '请写明要继续的智能体，或写 dsh。',
      NO_MODEL: '请先在模型菜单中选择一个 DSH 的模型。',
      CHANGE_REFUSED: '当前 DSH 无法更换本会话的智能体。请新建会话。',
      APPROVAL_CLOSED: '这项审批已被处理或撤回。',
      PREVIEW_OUTDATED: '列表显示后又有文件发生了变化。请重新查看列表，再恢复。',
      SUBAGENT_RUNNING: '有子智能体正在后台工作。请先停止它，再恢复文件。',
      TURN_RUNNING: '有一轮对话正在进行。请等它结束，或先停止它。',
      NAME_AN_AGENT: '请写明要在哪个智能体的终端中打开。',
      SESSION_BEHIND: '终端中还有本会话尚未收到的轮次。请先导入它们。',
      EXPORT_UNREADABLE: '导出的会话无法完整读回。请按英文说明检查设置。',
      GANGWAY_ENGINE_DOWN: 'Gangway 引擎已停止，会自动重启。请重试；若反复出现，请运行 gangway install。',

      NOT_FOUND: '找不到所需的对话或消息。请刷新后重试。',
      INVALID_KEY: '对话标识无效。请使用 gangway list 列出的标识。',
      INVALID_QUERY: '搜索内容无效。请修改后重试。',
      UNKNOWN_SOURCE: 'Gangway 不认识这个来源。',
      FOLDER_MISSING: '对话所在的文件夹已不存在。请另选一个。',
      TOO_LARGE: '对话太长。请用 --last 只导入结尾，或调高 maxMessages。',
      EMPTY_CONVERSATION: '这段对话没有任何消息。',
      SOURCE_UNREADABLE: '无法读取原始记录。请检查英文说明中的文件。',
      SOURCE_CHANGED: '原始记录在导入期间被移动或删除。请重新扫描。',
      ALREADY_LINKED: '这段对话已在另一个 DSH 会话中继续。请从那里创建分支。',
      IMPORTED_FAILURE: '这一轮在来源处就已失败，现在无需处理。',
      NOTHING_TO_UNDO: '没有可以撤销的导入。',
      WORKSPACES_CHANGED: '另一个 DSH 已修改工作区，在这里保存会覆盖它的改动。请重启当前 DSH，期间不会丢失任何内容。',
      SETTINGS_NOT_SAVED: 'DSH 未能保存设置。请直接编辑包含这些设置的配置文件。',
      CANCELLED: '操作已取消。',
      DSH_FAILED: 'DSH 未能完成操作。请排除原因后重试。',
      DSH_GONE: 'DSH 在完成前已退出。请重试，已完成的部分会保留。',
      LOG_REJECTED: 'DSH 拒绝了 Gangway 生成的记录。这是 Gangway 的缺陷，请反馈。',
      INTERNAL: 'Gangway 出错了。请重试；若反复出现，请反馈。',
      FILE_FAILED: '无法读写文件。请检查权限和剩余空间。',
      STATE_FAILED: '无法读写 state.db。请检查权限和剩余空间。',
      STATE_DAMAGED: 'state.db 已损坏。重启 DSH 后会根据会话记录重建。',
      STATE_TOO_NEW: 'state.db 来自更新的 Gangway。请更新 Gangway。',
      VERSION_MISMATCH: '插件与可执行文件的版本不一致。请运行 gangway install 并重启 DSH。',
    }

    /** @type {import('./page.js').Parts['translationOf']} */
    function translationOf(t, code) {
      if (t('language') !== 'zh-CN' || !code) return undefined
      const endings = [...code.matchAll(/_/g)].map(({ index }) => code.slice(index))
      return CHINESE[[code, ...endings].find((key) => Object.hasOwn(CHINESE, key)) ?? '']
    }

    /** @type {import('./page.js').Parts['explain']} */
    const explain = (t, { code, message }) => [translationOf(t, code), message].filter(Boolean).join('\n')

    return { translationOf, explain }
  },
})
