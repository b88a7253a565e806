apiVersion: v1
kind: Pod
metadata:
  annotations:
    kubectl.kubernetes.io/last-applied-configuration: |
      {"apiVersion":"v1","kind":"Pod","spec":{"containers":[{"name":"app","resources":{"limits":{"memory":"1Gi"}}}]}}
  name: api-0
  namespace: shop
  uid: <UID>
spec:
  containers:
  - env:
    - name: TOKEN
      value: hunter2
    - name: GOGC
      value: "50"
    - name: GOMEMLIMIT
      valueFrom:
        resourceFieldRef:
          divisor: "0"
          resource: limits.memory
    name: app
    resources:
      limits:
        cpu: 500m
        memory: 512Mi
      requests:
        memory: 64M
  initContainers:
  - name: proxy
    resources:
      limits:
        memory: "1e8"
    restartPolicy: Always
status:
  containerStatuses:
  - containerID: containerd://<ID>
    lastState:
      terminated:
        containerID: containerd://<ID>
        exitCode: 137
        finishedAt: "2024-03-05T03:12:09Z"
        reason: OOMKilled
        startedAt: "2024-03-05T03:12:00Z"
    name: app
    restartCount: 7
    state:
      waiting:
        message: back-off 5m0s restarting failed container=app
          pod=api-0_shop
        reason: CrashLoopBackOff
  hostIP: 10.0.0.1
  initContainerStatuses:
  - containerID: containerd://<ID2>
    lastState: {}
    name: proxy
    restartCount: 0
    state:
      running:
        startedAt: "2024-03-05T01:00:00Z"
  phase: Running
