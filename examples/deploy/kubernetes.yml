# Runs the image of the Dockerfile beside this file. The volume outlives a restart of the container,
# so the trace of a crash can be read afterwards:
#
#   kubectl exec deploy/app -- lagtrace report /var/lib/lagtrace/app.lagtrace
apiVersion: apps/v1
kind: Deployment
metadata:
  name: app
spec:
  selector:
    matchLabels:
      app: app
  template:
    metadata:
      labels:
        app: app
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9753"
    spec:
      containers:
        - name: app
          image: app:latest
          ports:
            - { name: http, containerPort: 3000 }
            - { name: metrics, containerPort: 9753 }
          securityContext:
            runAsNonRoot: true
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities:
              drop: [ALL]
          volumeMounts:
            - { name: lagtrace, mountPath: /var/lib/lagtrace }
      volumes:
        - name: lagtrace
          emptyDir:
            # Over twice the trace's cap of 256 MiB, since Kubernetes evicts a pod that goes over this.
            sizeLimit: 600Mi
