# The two kinds of node differ only in their command, so they share one pod's worth of settings.
apiVersion: v1
kind: List
items:
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: mapnode}
    spec:
      replicas: 2
      selector:
        matchLabels: {app.kubernetes.io/name: mapnode}
      template:
        metadata:
          labels: {app.kubernetes.io/name: mapnode}
          annotations: &scrape {prometheus.io/scrape: "true", prometheus.io/port: "8040"}
        spec:
          <<: &pod
            automountServiceAccountToken: false
            enableServiceLinks: false
            securityContext:
              runAsNonRoot: true
              seccompProfile: {type: RuntimeDefault}
            volumes:
              - name: spill
                emptyDir: {sizeLimit: 20Gi}
          containers:
            - command: [mapnode]
              <<: &container
                name: node
                image: riffle
                args: [--http, ":8040", --memory, 1GiB, --log-format, json]
                envFrom:
                  - configMapRef: {name: riffle-node}
                env:
                  - name: NATS_PASSWORD
                    valueFrom:
                      secretKeyRef: {name: riffle-passwords, key: NODE_PASSWORD}
                ports:
                  - {name: http, containerPort: 8040}
                livenessProbe:
                  httpGet: {path: /healthz, port: http}
                  timeoutSeconds: 5
                readinessProbe:
                  httpGet: {path: /readyz, port: http}
                  periodSeconds: 5
                resources:
                  # Half as much again as --memory.
                  requests: {cpu: "1", memory: 1536Mi}
                  limits: {memory: 1536Mi}
                securityContext:
                  allowPrivilegeEscalation: false
                  readOnlyRootFilesystem: true
                  capabilities: {drop: [ALL]}
                volumeMounts:
                  - {name: spill, mountPath: /tmp}
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: reducenode}
    spec:
      replicas: 2
      selector:
        matchLabels: {app.kubernetes.io/name: reducenode}
      template:
        metadata:
          labels: {app.kubernetes.io/name: reducenode}
          annotations: *scrape
        spec:
          <<: *pod
          containers:
            - command: [reducenode]
              <<: *container
