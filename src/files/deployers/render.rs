//! An environment as resources, each with the place where it was written.

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::Value;

use super::environment::{Environment, Overlay, Recipe};
use super::flux::substitute;
use super::helm::{Chart, template_of};
use crate::base::failure::Failure;
use crate::base::json::Json;
use crate::base::secrets::{scrubbed, sounds_secret};
use crate::base::words::{shell_word, shortened};
use crate::files::documents::split_documents;
use crate::files::input;
use crate::files::kustomize::{self, MAY_READ_ABOVE, kustomization_in};
use crate::files::manifests::Manifests;
use crate::files::origins::Origins;
use crate::files::process::RENDER_DEADLINE;
use crate::files::walk::{real, relative_to, tidied, top_of};
use crate::model::origin::Origin;

pub struct Renderer<'a> {
    /// A path as the user knows it.
    pub name: &'a (dyn Fn(&Path) -> String + Sync),
    pub namespace: &'a str,
    /// For a kustomization that fetches a part of itself.
    pub remote_deadline: Duration,
    /// As kubectl reads for a write.
    pub is_strict: bool,
}

pub struct Unrendered {
    pub cause: String,
    /// A shell command that shows the cause, or removes it.
    pub command: String,
}

impl Renderer<'_> {
    pub fn render(&self, environment: &Environment) -> Result<Manifests, Unrendered> {
        let folder = shell_word(&(self.name)(&environment.folder));
        let namespace = environment.namespace.as_deref().unwrap_or(self.namespace);
        let (result, command) = match &environment.recipe {
            Recipe::Kustomize(overlay) => {
                (self.render_overlay(environment, overlay, namespace), format!("kubectl kustomize {folder}"))
            }
            Recipe::Helm(chart) => {
                let command = if chart.lacks_a_dependency(&environment.folder) {
                    format!("helm dependency build {folder}")
                } else {
                    let mut command = format!("helm template {folder}");
                    for file in &chart.value_files {
                        let name = (self.name)(&tidied(file));
                        command += &format!(" --values {}", shell_word(&name));
                    }
                    command
                };
                (self.render_chart(environment, chart, namespace), command)
            }
        };
        let top = format!("{}/", top_of(&environment.folder).display());
        let readable =
            |cause: String| shortened(&without_secrets(&cause.replace(&top, ""), environment), 400);
        result.map_err(|cause| Unrendered { cause: readable(cause), command })
    }

    /// The author of a pull request must not be able to print a file of the machine that checks it.
    fn refuse_outside(&self, environment: &Environment, inputs: &[&Path]) -> Result<(), String> {
        let top = top_of(environment.declared_in.as_deref().unwrap_or(&environment.folder));
        match inputs.iter().find(|file| file.exists() && !real(file).starts_with(&top)) {
            Some(file) => Err(format!("it reads {}, which is outside the repository", (self.name)(file))),
            None => Ok(()),
        }
    }

    fn render_overlay(
        &self,
        environment: &Environment,
        overlay: &Overlay,
        namespace: &str,
    ) -> Result<Manifests, String> {
        let Overlay { wrapper, sources, variables } = overlay;
        let folder = &environment.folder;
        let needs_wrapper = wrapper.is_object() && *wrapper != serde_json::json!({"resources": ["."]});
        let mut options: &[&str] = &[];
        if !self.is_strict && (sources.reads_above || needs_wrapper) {
            self.refuse_outside(environment, &environment.inputs())?;
            options = MAY_READ_ABOVE;
        }
        let deadline = if sources.has_remote_parts { self.remote_deadline } else { RENDER_DEADLINE };
        let own_file = kustomization_in(folder)
            .or(environment.declared_in.clone())
            .ok_or("it holds no kustomization.yaml")?;
        let bytes = if needs_wrapper {
            let scratch = write_wrapper(wrapper, folder).map_err(|error| error.to_string())?;
            kustomize::render(scratch.path(), options, deadline)?
        } else {
            kustomize::render(folder, options, deadline)?
        };
        let name = (self.name)(folder);
        let mut text = input::decode(&name, &bytes).map_err(message)?.into_owned();
        if let Some(variables) = variables {
            text = substitute(&text, variables);
        }
        let origins = Origins::of(sources, &own_file, &|path| (self.name)(&tidied(path)), variables.as_ref());
        Manifests::parse(&name, &text, namespace, Some(&|rendered| origins.locate(rendered)))
            .map_err(|unreadable| message(unreadable.failure))
    }

    fn render_chart(
        &self,
        environment: &Environment,
        chart: &Chart,
        namespace: &str,
    ) -> Result<Manifests, String> {
        let folder = &environment.folder;
        if !environment.is_named {
            self.refuse_outside(environment, &environment.inputs())?;
        }
        let bytes = chart.render(folder, namespace)?;
        let name = (self.name)(folder);
        let text = input::decode(&name, &bytes).map_err(message)?;
        let mut all =
            Manifests { is_templated: true, lacks_values: chart.lacks_values, ..Manifests::default() };
        for piece in split_documents(&text) {
            let template = template_of(piece.text, folder).unwrap_or(folder.join("Chart.yaml"));
            let file = (self.name)(&tidied(&template));
            let part = Manifests::parse(&file, piece.text, namespace, Some(&|_| Origin::whole_file(&file)));
            all.append(part.map_err(|unreadable| message(unreadable.failure))?);
        }
        Ok(all)
    }
}

fn message(failure: Failure) -> String {
    failure.message
}

/// A deployer writes its own fields into the folder's kustomization. Ours lie in a scratch folder.
fn write_wrapper(fields: &Value, folder: &Path) -> std::io::Result<tempfile::TempDir> {
    let scratch = tempfile::tempdir()?;
    let from_scratch =
        |entry: &Value| relative_to(&real(scratch.path()), &tidied(&real(folder).join(entry.text())));
    let mut fields = fields.clone();
    for list in ["resources", "components"] {
        fields[list] =
            serde_json::json!(fields[list].items().iter().map(from_scratch).collect::<Vec<PathBuf>>());
    }
    std::fs::write(scratch.path().join("kustomization.yaml"), fields.to_string())?;
    Ok(scratch)
}

/// A renderer can quote any value in its complaint.
fn without_secrets(cause: &str, environment: &Environment) -> String {
    let mut documents = Vec::new();
    for file in environment.inputs() {
        documents.extend(input::read(file).unwrap_or_default().into_iter().map(|document| document.value));
    }
    if let Recipe::Helm(chart) = &environment.recipe {
        let inline = chart.inline_values.iter().flat_map(|text| input::parse("", text).unwrap_or_default());
        documents.extend(inline.map(|document| document.value));
        for (name, value) in chart.parameters.iter().filter_map(|parameter| parameter.rsplit_once('=')) {
            documents.push(serde_json::json!({name: value}));
        }
    }
    let mut cause = scrubbed(cause);
    for document in &documents {
        for path in document.paths_where(&|value| value.text().len() > 3) {
            let is_in_a_secret = document["kind"] == "Secret"
                && path.keys().next().is_some_and(|key| ["data", "stringData"].contains(&key));
            if is_in_a_secret || sounds_secret(path.last_key()) || path.keys().any(|key| key == "literals") {
                cause = cause.replace(path.find(document).text(), "***");
            }
        }
    }
    cause
}
