apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "readygate.metadata" (list . "") | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "readygate.servers" . | nindent 6 }}
