{{- with .Values.networkPolicy }}
{{- if .enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "readygate.metadata" (list $ "") | nindent 2 }}
spec:
  # The migration's pod too: it needs the same way out, and listens on nothing.
  podSelector:
    matchLabels:
      {{- include "readygate.release" $ | nindent 6 }}
  policyTypes: [Ingress, Egress]
  ingress:
    {{- range $port, $peers := dict "7432" .clients "7433" .http }}
    {{- /* A rule with no peers would admit everyone. */}}
    {{- if $peers }}
    - from: {{ toJson $peers }}
      ports: [{ port: {{ $port }} }]
    {{- end }}
    {{- end }}
  egress:
    # To any address, since a node's DNS cache is no pod.
    - ports: [{ port: 53, protocol: UDP }, { port: 53, protocol: TCP }]
    - ports:
        {{- range .database.ports }}
        - port: {{ . }}
        {{- end }}
      {{- with .database.peers }}
      to: {{ toJson . }}
      {{- end }}
    {{- with $.Values.tracing.endpoint }}
    {{- $url := urlParse . }}
    - ports: [{ port: {{ regexFind ":[0-9]+$" $url.host | trimPrefix ":" | default (ternary 443 80 (eq $url.scheme "https")) }} }]
    {{- end }}
    {{- range .extraEgress }}
    - {{ toJson . }}
    {{- end }}
{{- end }}
{{- end }}
