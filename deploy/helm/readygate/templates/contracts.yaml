{{- with .Values.contracts.files }}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "readygate.metadata" (list $ "-contracts") | nindent 2 }}
data:
  {{- toYaml . | nindent 2 }}
{{- end }}
