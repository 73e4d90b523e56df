# Three Millrace nodes. docs/deploy.md says how to make the image and the secret that they need.

# Gives each pod a name that outlasts its address. Pods must find each other before any of them can be ready.
apiVersion: v1
kind: Service
metadata:
  name: millrace-nodes
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {app.kubernetes.io/name: millrace}
  ports:
    - {name: gossip, port: 7946}
---
# The HTTP API and the console, on any node that is ready.
apiVersion: v1
kind: Service
metadata:
  name: millrace
spec:
  selector: {app.kubernetes.io/name: millrace}
  ports:
    - {name: https, port: 8081, targetPort: https}
---
# Three nodes survive the loss of one.
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: millrace
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: millrace}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: millrace
spec:
  serviceName: millrace-nodes
  replicas: 3
  podManagementPolicy: Parallel # The first pod is not ready until the others are there.
  minReadySeconds: 30 # Time for copies of state to be rebuilt, before an update stops the next pod.
  selector:
    matchLabels: {app.kubernetes.io/name: millrace}
  template:
    metadata:
      labels: {app.kubernetes.io/name: millrace}
    spec:
      terminationGracePeriodSeconds: 30
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels: {app.kubernetes.io/name: millrace}
      containers:
        - name: millrace
          image: millrace:0.1.0
          args:
            - node
            - --data-dir=/data/node
            - --name=$(POD_NAME)
            - --bind=$(POD_IP):7946
            - --http=0.0.0.0:8081
            - --join=millrace-0.millrace-nodes:7946,millrace-1.millrace-nodes:7946,millrace-2.millrace-nodes:7946
            - --expect=3
          env:
            - name: POD_NAME
              valueFrom: {fieldRef: {fieldPath: metadata.name}}
            - name: POD_IP
              valueFrom: {fieldRef: {fieldPath: status.podIP}}
            - name: MILLRACE_SECRET_FILE # For `kubectl exec` too.
              value: /etc/millrace/cluster.secret
          ports:
            - {name: https, containerPort: 8081}
            - {name: gossip, containerPort: 7946}
            - {name: gossip-udp, containerPort: 7946, protocol: UDP}
            - {name: rows, containerPort: 7947}
            - {name: raft, containerPort: 7948}
          startupProbe:
            httpGet: {path: /healthz, port: https, scheme: HTTPS}
            periodSeconds: 2
            failureThreshold: 150
          livenessProbe:
            httpGet: {path: /healthz, port: https, scheme: HTTPS}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: https, scheme: HTTPS}
            periodSeconds: 5
            timeoutSeconds: 5
          resources: # A node's memory budget is three quarters of its limit.
            requests: {cpu: "1", memory: 2Gi}
            limits: {memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: tmp, mountPath: /tmp}
            - {name: secret, mountPath: /etc/millrace, readOnly: true}
      volumes:
        - name: tmp
          emptyDir: {}
        - name: secret
          secret: {secretName: millrace, defaultMode: 0440}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 20Gi}
