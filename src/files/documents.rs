//! A file cut into its documents, as kubectl cuts it, so that each can be parsed apart.

pub struct DocumentText<'a> {
    pub text: &'a str,
    /// Its place in the file, in bytes and in lines.
    pub offset: usize,
    pub lines_before: usize,
}

pub fn split_documents(text: &str) -> Vec<DocumentText<'_>> {
    let starts = json_starts(text).unwrap_or_else(|| yaml_starts(text));
    let mut pieces = Vec::new();
    let mut lines_before = 0;
    for (start, end) in starts.iter().zip(starts[1..].iter().chain([&text.len()])) {
        // Files that were joined can each bring their own byte order mark.
        let piece = text[*start..*end].trim_start_matches('\u{feff}');
        pieces.push(DocumentText { text: piece, offset: end - piece.len(), lines_before });
        lines_before += piece.bytes().filter(|byte| *byte == b'\n').count();
    }
    pieces
}

/// A piece ends with its `---` line.
fn yaml_starts(text: &str) -> Vec<usize> {
    let mut starts = vec![0];
    let mut end = 0;
    let mut follows_directive = false;
    for line in text.split_inclusive('\n') {
        end += line.len();
        let rest = line.strip_prefix("---").map(str::trim_start);
        if rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('#'))
            && !std::mem::take(&mut follows_directive)
        {
            starts.push(end);
        }
        follows_directive |= line.starts_with('%');
    }
    starts
}

/// kubectl takes JSON objects one after another, which is not YAML until they are cut apart.
fn json_starts(text: &str) -> Option<Vec<usize>> {
    text.trim_start().strip_prefix('{')?;
    let mut values = serde_json::Deserializer::from_str(text).into_iter::<serde::de::IgnoredAny>();
    let mut starts = vec![0];
    while let Some(value) = values.next() {
        value.ok()?;
        starts.push(values.byte_offset());
    }
    Some(starts)
}
