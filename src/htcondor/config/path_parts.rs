//! `$F` and its letters: `p` the folder, `d` its last part, `n` the name, `x` the extension, `b`
//! without the slash or dot, `q` quoted, `a` with single quotes, `f` absolute, `u` and `w` slashes.

/// `None` for the combinations whose result depends on the release or the process.
pub fn pick(letters: &str, path: &str) -> Option<String> {
    let letters = letters.to_ascii_lowercase();
    let has = |letter| letters.contains(letter);
    let path = path
        .strip_prefix('"')
        .and_then(|inside| inside.strip_suffix('"'))
        .unwrap_or(path);
    if path.contains(['"', '\'', '\\']) || (has('f') && !path.starts_with('/')) {
        return None;
    }
    let (folder, file) = path.split_at(path.rfind('/').map_or(0, |slash| slash + 1));
    let (name, extension) =
        file.split_at(file.rfind('.').filter(|dot| *dot > 0).unwrap_or(file.len()));
    let kept_folder = match letters.matches('d').count() {
        0 if has('p') => folder,
        0 => "",
        _ if folder.is_empty() => return None,
        levels => {
            let slash = folder.rmatch_indices('/').nth(levels);
            &folder[slash.map_or(0, |(position, _)| position + 1)..]
        }
    };
    let picked = match (has('p') || has('d'), has('n'), has('x')) {
        (false, false, false) => path.to_owned(),
        (false, false, true) if has('b') => extension.trim_start_matches('.').to_owned(),
        (true, false, true) => return None,
        (true, false, false) if has('b') => kept_folder
            .strip_suffix('/')
            .unwrap_or(kept_folder)
            .to_owned(),
        (_, with_name, with_extension) => [
            kept_folder,
            if with_name { name } else { "" },
            if with_extension { extension } else { "" },
        ]
        .concat(),
    };
    match (has('w'), has('q'), has('a')) {
        (true, ..) if letters.len() > 1 => None,
        (true, ..) => Some(picked.replace('/', "\\")),
        (_, true, _) if picked.is_empty() || name.starts_with('.') => None,
        (_, true, true) => Some(format!("'{picked}'")),
        (_, true, false) => Some(format!("\"{picked}\"")),
        _ => Some(picked),
    }
}
