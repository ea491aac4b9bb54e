//! A StorageClass or an IngressClass.

use super::Resource;

#[derive(Debug, Clone, Copy, Default)]
pub struct Class {
    pub is_default: bool,
    /// For storage: its volumes can grow.
    pub can_expand: bool,
}

impl Class {
    pub fn of(class: &Resource) -> Self {
        let marks = [
            "storageclass.kubernetes.io/is-default-class",
            "storageclass.beta.kubernetes.io/is-default-class",
            "ingressclass.kubernetes.io/is-default-class",
        ];
        Self {
            is_default: marks.iter().any(|mark| class.annotation_is(mark, "true")),
            can_expand: class.body["allowVolumeExpansion"] == true,
        }
    }
}
