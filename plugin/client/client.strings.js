// Every text of the client half, in English and Chinese.
window.__ModuleLoader__.load({
  id: 'dsh-gangway',
  chunk: 'client.strings.js',
  factory() {
    const TEXTS = {
      title: ['Import sessions', '导入会话'],
      description: [
        'Bring conversations from other coding agents into DSH. The originals are only read.',
        '把其他编程智能体的对话导入 DSH。原始记录只会被读取。',
      ],
      close: ['Close', '关闭'],
      scanning: ['Looking for conversations…', '正在查找对话…'],
      empty: ['No conversations found. Gangway looked in:', '没有找到对话。Gangway 查找过：'],
      untitled: ['Untitled', '未命名'],
      noFolder: ['No folder recorded', '未记录文件夹'],
      open: ['Open', '打开'],
      import: ['Import {n}', '导入 {n} 个'],
      importing: ['Importing', '正在导入'],
      cancel: ['Cancel', '取消'],
      continueWith: ['Continue with', '继续使用'],
      'agent.auto': ['Automatic', '自动'],
      'agent.dsh': ['DSH', 'DSH'],
      'workspace.existing': ['Workspace {title}', '工作区 {title}'],
      'workspace.new': ['New Workspace {title}', '新建工作区 {title}'],
      'status.imported': ['Imported', '已导入'],
      'status.alreadyImported': ['Already imported', '此前已导入'],
      'status.recoverable': ['Unfinished', '未完成'],
      'status.folderGone': ['Folder gone', '文件夹不存在'],
      'status.failed': ['Failed', '失败'],
      'age.now': ['Just now', '刚刚'],
      'age.minutes': ['{n} min ago', '{n} 分钟前'],
      'age.hours': ['{n} h ago', '{n} 小时前'],
      'age.days': ['{n} d ago', '{n} 天前'],
      'age.months': ['{n} mo ago', '{n} 个月前'],
      'age.years': ['{n} y ago', '{n} 年前'],
    }
    /** @param {number} column */
    const language = (column) => Object.fromEntries(Object.entries(TEXTS).map(([key, texts]) => [key, texts[column]]))
    return { strings: { en: language(0), zh: language(1) } }
  },
})
