{{- if .Values.migration.enabled }}
apiVersion: batch/v1
kind: Job
metadata:
  {{- include "readygate.metadata" (list . "-migrate") | nindent 2 }}
  annotations:
    # Afterwards, because the servers must hold a contract before its migration runs.
    helm.sh/hook: post-install,post-upgrade
    helm.sh/hook-delete-policy: before-hook-creation
spec:
  backoffLimit: 3
  ttlSecondsAfterFinished: 86400
  template:
    metadata:
      labels:
        {{- include "readygate.migration" . | nindent 8 }}
      {{- with .Values.migration.podAnnotations }}
      annotations: {{ toJson . }}
      {{- end }}
    spec:
      {{- include "readygate.pod" . | nindent 6 }}
      restartPolicy: Never
      containers:
        - name: migrate
          {{- include "readygate.container" . | nindent 10 }}
          command: [readygate-migrate]
          args:
            - up
            {{- with .Values.migration.to }}
            - {{ print "--to=" . | quote }}
            {{- end }}
          env:
            - name: READYGATE_DATABASE_URL
              valueFrom:
                secretKeyRef: { name: {{ quote .Values.migration.secret }}, key: {{ quote .Values.migration.urlKey }} }
      {{- with .Values.database }}
      {{- if .caSecret }}
          volumeMounts:
            - { name: database-ca, mountPath: /etc/readygate/database-ca, readOnly: true }
      volumes:
        - name: database-ca
          {{- include "readygate.secretKey" (list .caSecret .caKey "ca.crt") | nindent 10 }}
      {{- end }}
      {{- end }}
{{- end }}
