//! Text files with values filled in.

use minijinja::{Environment, UndefinedBehavior, Value};

/// Renders one of the project's own Jinja templates. Nothing is escaped, and a value is never read as a template.
#[track_caller]
pub fn fill(template: &str, values: &Value) -> String {
    let mut environment = Environment::new();
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    environment.set_keep_trailing_newline(true);
    environment.set_trim_blocks(true);
    environment.render_str(template, values).expect("the template fits its values")
}
