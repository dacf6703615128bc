apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "readygate.metadata" (list . "-overrides") | nindent 2 }}
{{- /* With no key of Helm's here, an upgrade does not undo a waiver that was added by hand. */}}
{{- with .Values.overrides }}
data:
  {{- dict "overrides.toml" . | toYaml | nindent 2 }}
{{- end }}
