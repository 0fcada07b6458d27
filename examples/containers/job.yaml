# On the node, first:  space secret set ci/API_KEY --host api.example.com
apiVersion: batch/v1
kind: Job
metadata:
  name: call-api
  namespace: ci
spec:
  backoffLimit: 0
  template:
    metadata:
      annotations:
        space/secrets: API_KEY@api.example.com
    spec:
      runtimeClassName: space
      restartPolicy: Never
      containers:
        - name: main
          image: curlimages/curl:8.11.1
          command:
            - sh
            - -c
            - |
              echo "my key is $API_KEY"
              curl -fsS -H "Authorization: Bearer $API_KEY" https://api.example.com/v1/me
