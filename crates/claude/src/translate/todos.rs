//! Claude's to-do list. `TodoWrite` gives it whole; the task tools change it one item at a time.

use gangway_transcript::{Action, Todo, TodoStatus, ToolCall};
use serde_json::Value;

/// Each task with its id. After a resume, earlier tasks are known only once Claude lists them.
#[derive(Debug, Default)]
pub(super) struct Todos(Vec<(String, Todo)>);

impl Todos {
    /// The list after a call that succeeded with `output`. `None` if the call is not about the list.
    pub fn after(&mut self, call: &ToolCall, output: &Value) -> Option<Vec<Todo>> {
        match (&call.action, call.name.as_str()) {
            (Some(Action::Todos(todos)), _) => return Some(todos.clone()),
            (_, "TaskCreate") => self.0.push(task(&output["task"])?),
            (_, "TaskList") => self.0 = output["tasks"].as_array()?.iter().filter_map(task).collect(),
            (_, "TaskUpdate") if output["success"] == true => {
                let change = &call.arguments;
                let at = self.0.iter().position(|(id, _)| output["taskId"] == *id)?;
                let todo = &mut self.0[at].1;
                todo.status = status(&change["status"]).unwrap_or(todo.status);
                if let Some(subject) = change["subject"].as_str() {
                    todo.content = subject.into();
                }
                if change["status"] == "deleted" {
                    self.0.remove(at);
                }
            }
            _ => return None,
        }
        Some(self.0.iter().map(|(_, todo)| todo.clone()).collect())
    }
}

fn task(task: &Value) -> Option<(String, Todo)> {
    let status = status(&task["status"]).unwrap_or(TodoStatus::Pending);
    Some((task["id"].as_str()?.into(), Todo { content: task["subject"].as_str()?.into(), status }))
}

fn status(name: &Value) -> Option<TodoStatus> {
    TodoStatus::named(name.as_str()?)
}
