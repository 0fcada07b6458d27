openapi: 3.1.0
info:
  title: space
  version: "1"
  description: |
    Gives each job its own microVM. `space serve` offers this API; space-api(1) has its limits.

    A management token acts on the sandboxes of its tenant. An attachment token opens the commands, files and ports of
    one sandbox. Neither works in the other's place. On the Unix socket no token is needed.

    An answer may get more members in a later release. In a request, an unknown member or parameter is an error, and
    null stands for a member that is left out. A warning comes in the header `Space-Warning`.

    `application/x-ndjson` is one JSON object on each line. A failure after such an answer has begun is its last line,
    and has the form of any other. Any other answer that fails halfway ends without its last chunk.
security:
  - management: []

paths:
  /v1/sandboxes:
    post:
      operationId: createSandbox
      summary: Make a sandbox and start it
      parameters:
        - name: Idempotency-Key
          in: header
          description: While the sandbox exists, the same request with the same key returns it. Another request gets 409.
          schema: {type: string}
      requestBody:
        content: {application/json: {schema: {$ref: "#/components/schemas/Spec"}}}
      responses:
        "201": {$ref: "#/components/responses/Sandbox"}
        default: {$ref: "#/components/responses/Failure"}
    get:
      operationId: listSandboxes
      summary: List sandboxes, the oldest first
      parameters:
        - name: label
          in: query
          description: KEY=VALUE. A sandbox must have all of them.
          schema: {type: array, items: {type: string, pattern: "^[^=\\x00]+=[^\\x00]*$"}}
        - name: state
          in: query
          description: A sandbox must be in one of them.
          schema: {type: array, items: {$ref: "#/components/schemas/State"}}
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 1000, default: 100}}
        - {name: cursor, in: query, description: The `next` of the page before., schema: {type: string}}
      responses:
        "200":
          description: One page.
          content:
            application/json:
              schema:
                type: object
                required: [sandboxes, next]
                properties:
                  sandboxes: {type: array, items: {$ref: "#/components/schemas/Sandbox"}}
                  next: {type: [string, "null"], description: Null on the last page.}
        default: {$ref: "#/components/responses/Failure"}

  /v1/sandboxes/{sandbox}:
    parameters: [$ref: "#/components/parameters/sandbox"]
    get:
      operationId: getSandbox
      summary: Describe a sandbox, with the spec that would make another like it
      responses:
        "200": {$ref: "#/components/responses/Sandbox"}
        default: {$ref: "#/components/responses/Failure"}
    delete:
      operationId: removeSandbox
      summary: Remove a sandbox, in any state
      responses:
        "204": {$ref: "#/components/responses/Done"}
        default: {$ref: "#/components/responses/Failure"}

  /v1/sandboxes/{sandbox}/pause:
    parameters: [$ref: "#/components/parameters/sandbox"]
    post:
      operationId: pauseSandbox
      summary: Stop its CPUs and keep its memory
      responses:
        "200": {$ref: "#/components/responses/Sandbox"}
        default: {$ref: "#/components/responses/Failure"}
  /v1/sandboxes/{sandbox}/resume:
    parameters: [$ref: "#/components/parameters/sandbox"]
    post:
      operationId: resumeSandbox
      summary: Let a paused sandbox run on
      responses:
        "200": {$ref: "#/components/responses/Sandbox"}
        default: {$ref: "#/components/responses/Failure"}
  /v1/sandboxes/{sandbox}/suspend:
    parameters: [$ref: "#/components/parameters/sandbox"]
    post:
      operationId: suspendSandbox
      summary: Save its memory to disk and end its VM
      responses:
        "200": {$ref: "#/components/responses/Sandbox"}
        default: {$ref: "#/components/responses/Failure"}
  /v1/sandboxes/{sandbox}/wake:
    parameters: [$ref: "#/components/parameters/sandbox"]
    post:
      operationId: wakeSandbox
      summary: Let a paused or suspended sandbox run on
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                secret: {$ref: "#/components/schemas/Secrets"}
                secret_values: {$ref: "#/components/schemas/SecretValues"}
      responses:
        "200": {$ref: "#/components/responses/Sandbox"}
        default: {$ref: "#/components/responses/Failure"}
  /v1/sandboxes/{sandbox}/stop:
    parameters: [$ref: "#/components/parameters/sandbox"]
    post:
      operationId: stopSandbox
      summary: Shut it down and keep its disk
      responses:
        "200": {$ref: "#/components/responses/Sandbox"}
        default: {$ref: "#/components/responses/Failure"}
  /v1/sandboxes/{sandbox}/start:
    parameters: [$ref: "#/components/parameters/sandbox"]
    post:
      operationId: startSandbox
      summary: Boot its disk, on a machine of another size if one is given
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                cpus: {$ref: "#/components/schemas/Count"}
                memory: {$ref: "#/components/schemas/Size"}
                disk: {$ref: "#/components/schemas/Size"}
                secret: {$ref: "#/components/schemas/Secrets"}
                secret_values: {$ref: "#/components/schemas/SecretValues"}
      responses:
        "200": {$ref: "#/components/responses/Sandbox"}
        default: {$ref: "#/components/responses/Failure"}

  /v1/sandboxes/{sandbox}/fork:
    parameters: [$ref: "#/components/parameters/sandbox"]
    post:
      operationId: forkSandbox
      summary: Make running copies of a sandbox, with its processes
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                count: {$ref: "#/components/schemas/Count"}
                name: {$ref: "#/components/schemas/NewName"}
                labels: {type: [object, "null"], additionalProperties: {type: string}}
                timeout: {$ref: "#/components/schemas/Duration"}
      responses:
        "201":
          description: The copies. If one of several fails, the answer is its failure, and the others stay.
          content:
            application/json:
              schema:
                type: object
                required: [sandboxes]
                properties: {sandboxes: {type: array, items: {$ref: "#/components/schemas/Sandbox"}}}
        default: {$ref: "#/components/responses/Failure"}

  /v1/sandboxes/{sandbox}/checkpoints/{tag}:
    parameters:
      - $ref: "#/components/parameters/sandbox"
      - {name: tag, in: path, required: true, schema: {$ref: "#/components/schemas/Tag"}}
    put:
      operationId: takeCheckpoint
      summary: Keep its memory and disk as they are, under a tag
      parameters:
        - {name: force, in: query, description: Replace one of that tag., schema: {type: boolean}}
      responses:
        "200": {$ref: "#/components/responses/Sandbox"}
        default: {$ref: "#/components/responses/Failure"}
    delete:
      operationId: deleteCheckpoint
      summary: Delete a checkpoint
      responses:
        "204": {$ref: "#/components/responses/Done"}
        default: {$ref: "#/components/responses/Failure"}
  /v1/sandboxes/{sandbox}/rollback:
    parameters: [$ref: "#/components/parameters/sandbox"]
    post:
      operationId: rollBack
      summary: Go back to a checkpoint
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [tag]
              properties: {tag: {oneOf: [$ref: "#/components/schemas/Tag", {type: integer, minimum: 0}]}}
      responses:
        "200": {$ref: "#/components/responses/Sandbox"}
        default: {$ref: "#/components/responses/Failure"}

  /v1/sandboxes/{sandbox}/policy:
    parameters: [$ref: "#/components/parameters/sandbox"]
    get:
      operationId: getPolicy
      summary: Show where it may connect
      responses:
        "200": {$ref: "#/components/responses/Policy"}
        default: {$ref: "#/components/responses/Failure"}
    put:
      operationId: setPolicy
      summary: Replace its policy, at once
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Policy"}}}
      responses:
        "200": {$ref: "#/components/responses/Policy"}
        default: {$ref: "#/components/responses/Failure"}
  /v1/sandboxes/{sandbox}/policy/allow:
    parameters: [$ref: "#/components/parameters/sandbox"]
    post:
      operationId: allowDestinations
      summary: Add destinations to its policy
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                allow: {$ref: "#/components/schemas/Destinations"}
                private: {$ref: "#/components/schemas/Networks"}
      responses:
        "200": {$ref: "#/components/responses/Policy"}
        default: {$ref: "#/components/responses/Failure"}
  /v1/sandboxes/{sandbox}/audit:
    parameters: [$ref: "#/components/parameters/sandbox"]
    get:
      operationId: readAudit
      summary: Read what its gateway has decided
      parameters:
        - {name: follow, in: query, description: Go on with new events., schema: {type: boolean}}
      responses:
        "200":
          description: The events of space-audit(5).
          content: {application/x-ndjson: {}}
        default: {$ref: "#/components/responses/Failure"}
  /v1/sandboxes/{sandbox}/stats:
    parameters: [$ref: "#/components/parameters/sandbox"]
    get:
      operationId: getStats
      summary: Measure its CPU, memory, disk and traffic, without waking it
      responses:
        "200":
          description: The members of space-stats(1).
          content: {application/json: {schema: {type: object, required: [id, state]}}}
        default: {$ref: "#/components/responses/Failure"}
  /v1/sandboxes/{sandbox}/console:
    parameters: [$ref: "#/components/parameters/sandbox"]
    get:
      operationId: readConsole
      summary: Read what the guest's kernel has printed
      responses:
        "200": {description: The log., content: {text/plain: {}}}
        default: {$ref: "#/components/responses/Failure"}

  /v1/sandboxes/{sandbox}/token:
    parameters: [$ref: "#/components/parameters/sandbox"]
    post:
      operationId: createAttachmentToken
      summary: Get a token for its commands, files and ports
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                ttl: {$ref: "#/components/schemas/Duration", description: From a second to 7 days; an hour by default.}
      responses:
        "200":
          description: The token. It ends earlier if the management token is revoked.
          content:
            application/json:
              schema:
                type: object
                required: [token, sandbox, expires]
                properties:
                  token: {type: string}
                  sandbox: {type: string, description: Its id.}
                  expires: {type: string, format: date-time}
        default: {$ref: "#/components/responses/Failure"}
  /v1/sandboxes/{sandbox}/ports/{port}:
    description: |
      A request with the host name PORT-ID.DOMAIN, or with the headers `Space-Sandbox` and `Space-Port`, goes to that
      port of the guest, whatever its path. It needs an attachment token unless the port is public.
    parameters:
      - $ref: "#/components/parameters/sandbox"
      - {name: port, in: path, required: true, schema: {type: integer, minimum: 1, maximum: 65535}}
    get:
      operationId: getPort
      summary: Show a port's URL, and whether it is public
      responses:
        "200": {$ref: "#/components/responses/Port"}
        default: {$ref: "#/components/responses/Failure"}
    put:
      operationId: setPort
      summary: Open a port to all who know the sandbox's id, or make it private again
      requestBody:
        required: true
        content:
          application/json:
            schema: {type: object, additionalProperties: false, required: [public], properties: {public: {type: boolean}}}
      responses:
        "200": {$ref: "#/components/responses/Port"}
        default: {$ref: "#/components/responses/Failure"}

  /v1/sandboxes/{sandbox}/exec:
    parameters: [$ref: "#/components/parameters/sandbox"]
    post:
      operationId: exec
      summary: Run a command, and get its output as text when it has ended
      security: [attachment: []]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [command]
              properties:
                command: {$ref: "#/components/schemas/CommandLine"}
                env: {$ref: "#/components/schemas/Variables"}
                workdir: {$ref: "#/components/schemas/Text"}
                user: {$ref: "#/components/schemas/Text"}
                timeout: {$ref: "#/components/schemas/Duration"}
                input: {type: [string, "null"], description: Its stdin.}
      responses:
        "200":
          description: It has ended, with whatever exit code. Bytes that are not UTF-8 have become U+FFFD.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Result"
                required: [stdout, stderr, truncated]
                properties:
                  stdout: {type: string}
                  stderr: {type: string}
                  truncated: {type: boolean, description: Only the first MiB of each stream is kept.}
        default: {$ref: "#/components/responses/Failure"}
  /v1/sandboxes/{sandbox}/commands:
    parameters: [$ref: "#/components/parameters/sandbox"]
    post:
      operationId: startCommand
      summary: Start a command, and stream its output
      description: The command goes on if the connection is lost. It waits once 8 MiB of its output are unread.
      security: [attachment: []]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [command]
              properties:
                command: {$ref: "#/components/schemas/CommandLine"}
                env: {$ref: "#/components/schemas/Variables"}
                workdir: {$ref: "#/components/schemas/Text"}
                user: {$ref: "#/components/schemas/Text"}
                timeout: {$ref: "#/components/schemas/Duration"}
                stdin: {type: [boolean, "null"], description: Keep its stdin open. The default only with a terminal.}
                terminal: {oneOf: [$ref: "#/components/schemas/WindowSize", type: "null"]}
                detach:
                  type: [boolean, "null"]
                  description: Answer with the first line alone. The command never waits, and loses its oldest output.
      responses:
        "200": {$ref: "#/components/responses/Output"}
        default: {$ref: "#/components/responses/Failure"}
    get:
      operationId: listCommands
      summary: List the commands that a running sandbox knows of
      security: [attachment: []]
      responses:
        "200":
          description: Each has the members of space-ps(1).
          content:
            application/json:
              schema:
                type: object
                required: [commands]
                properties: {commands: {type: array, items: {type: object, required: [id, state, command]}}}
        default: {$ref: "#/components/responses/Failure"}
  /v1/sandboxes/{sandbox}/commands/{process}/output:
    parameters: [$ref: "#/components/parameters/sandbox", $ref: "#/components/parameters/process"]
    get:
      operationId: readOutput
      summary: Stream a command's output, from the bytes that you already have on
      security: [attachment: []]
      parameters:
        - {name: stdout_offset, in: query, schema: {$ref: "#/components/schemas/Offset"}}
        - {name: stderr_offset, in: query, schema: {$ref: "#/components/schemas/Offset"}}
      responses:
        "200": {$ref: "#/components/responses/Output"}
        default: {$ref: "#/components/responses/Failure"}
  /v1/sandboxes/{sandbox}/commands/{process}/input:
    parameters: [$ref: "#/components/parameters/sandbox", $ref: "#/components/parameters/process"]
    post:
      operationId: writeInput
      summary: Write to a command's stdin or terminal
      description: The answer comes when the command's pipe has taken all of it. After a failure, it may have taken a part.
      security: [attachment: []]
      parameters:
        - {name: end, in: query, description: Close its stdin afterwards., schema: {type: boolean}}
      requestBody: {$ref: "#/components/requestBodies/Bytes"}
      responses:
        "204": {$ref: "#/components/responses/Done"}
        default: {$ref: "#/components/responses/Failure"}
  /v1/sandboxes/{sandbox}/commands/{process}/signal:
    parameters: [$ref: "#/components/parameters/sandbox", $ref: "#/components/parameters/process"]
    post:
      operationId: signalCommand
      summary: Signal a command, and all that it has started
      security: [attachment: []]
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties: {signal: {type: [string, integer, "null"], default: TERM, examples: [KILL, 9]}}
      responses:
        "204": {$ref: "#/components/responses/Done"}
        default: {$ref: "#/components/responses/Failure"}
  /v1/sandboxes/{sandbox}/commands/{process}/resize:
    parameters: [$ref: "#/components/parameters/sandbox", $ref: "#/components/parameters/process"]
    post:
      operationId: resizeTerminal
      summary: Change the size of a command's terminal
      security: [attachment: []]
      requestBody:
        content: {application/json: {schema: {$ref: "#/components/schemas/WindowSize"}}}
      responses:
        "204": {$ref: "#/components/responses/Done"}
        default: {$ref: "#/components/responses/Failure"}

  /v1/sandboxes/{sandbox}/files/content:
    parameters: [$ref: "#/components/parameters/sandbox", $ref: "#/components/parameters/path"]
    get:
      operationId: readFile
      summary: Read a file
      security: [attachment: []]
      responses:
        "200": {description: Its bytes., content: {application/octet-stream: {}}}
        default: {$ref: "#/components/responses/Failure"}
    put:
      operationId: writeFile
      summary: Write a file, which appears only when all of it has come
      description: Missing directories above it are made.
      security: [attachment: []]
      parameters:
        - {name: mode, in: query, schema: {type: string, pattern: "^[0-7]{1,4}$", default: "644"}}
        - $ref: "#/components/parameters/user"
      requestBody: {$ref: "#/components/requestBodies/Bytes"}
      responses:
        "204": {$ref: "#/components/responses/Done"}
        default: {$ref: "#/components/responses/Failure"}
  /v1/sandboxes/{sandbox}/files/stat:
    parameters: [$ref: "#/components/parameters/sandbox", $ref: "#/components/parameters/path"]
    get:
      operationId: statFile
      summary: Describe a file, a directory or a link
      security: [attachment: []]
      responses:
        "200":
          description: It exists.
          content: {application/json: {schema: {$ref: "#/components/schemas/Entry"}}}
        default: {$ref: "#/components/responses/Failure"}
  /v1/sandboxes/{sandbox}/files/list:
    parameters: [$ref: "#/components/parameters/sandbox", $ref: "#/components/parameters/path"]
    get:
      operationId: listFiles
      summary: List a directory
      security: [attachment: []]
      parameters:
        - {name: depth, in: query, schema: {type: integer, minimum: 1, maximum: 64, default: 1}}
      responses:
        "200":
          description: Its entries, by name and depth first. Past about 25,000 of them the answer is 409.
          content:
            application/json:
              schema:
                type: object
                required: [entries]
                properties: {entries: {type: array, items: {$ref: "#/components/schemas/Entry"}}}
        default: {$ref: "#/components/responses/Failure"}
  /v1/sandboxes/{sandbox}/files/watch:
    parameters: [$ref: "#/components/parameters/sandbox", $ref: "#/components/parameters/path"]
    get:
      operationId: watchFiles
      summary: Follow the changes in a directory
      security: [attachment: []]
      parameters:
        - {name: recursive, in: query, schema: {type: boolean}}
      responses:
        "200":
          description: |
            Lines with `change` and `path`. The first change is `watching`. The others are `created`, `written`,
            `removed`, `renamed` (away), `attributes`, and `missed` if some were not seen, as during a snapshot.
          content: {application/x-ndjson: {}}
        default: {$ref: "#/components/responses/Failure"}
  /v1/sandboxes/{sandbox}/files/tree:
    description: Both run the guest's own `sh` and `tar`.
    parameters:
      - $ref: "#/components/parameters/sandbox"
      - $ref: "#/components/parameters/path"
      - $ref: "#/components/parameters/user"
    get:
      operationId: readTree
      summary: Get a directory's content as a tar archive
      security: [attachment: []]
      responses:
        "200":
          description: The guest made it, so unpack it with no more trust than you have in the guest.
          content: {application/x-tar: {}}
        default: {$ref: "#/components/responses/Failure"}
    put:
      operationId: writeTree
      summary: Unpack a tar archive into a directory, which is made if need be
      security: [attachment: []]
      requestBody: {$ref: "#/components/requestBodies/Bytes"}
      responses:
        "204": {$ref: "#/components/responses/Done"}
        default: {$ref: "#/components/responses/Failure"}

  /v1/templates:
    get:
      operationId: listTemplates
      summary: List the tenant's templates, and the host's
      responses:
        "200":
          description: Each has the members of space-template(1).
          content:
            application/json:
              schema:
                type: object
                required: [templates]
                properties: {templates: {type: array, items: {type: object, required: [name, digest]}}}
        default: {$ref: "#/components/responses/Failure"}
  /v1/templates/{template}:
    parameters: [$ref: "#/components/parameters/template"]
    delete:
      operationId: removeTemplate
      summary: Remove one of the tenant's templates
      responses:
        "204": {$ref: "#/components/responses/Done"}
        default: {$ref: "#/components/responses/Failure"}
  /v1/templates/{template}/commit:
    parameters: [$ref: "#/components/parameters/template"]
    post:
      operationId: commitTemplate
      summary: Make a template of a sandbox's disk
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [sandbox]
              properties:
                sandbox: {$ref: "#/components/schemas/Name"}
                running: {type: [boolean, "null"], description: With its memory and its processes.}
      responses:
        "201":
          description: It is made.
          content: {application/json: {schema: {$ref: "#/components/schemas/Made"}}}
        default: {$ref: "#/components/responses/Failure"}
  /v1/templates/{template}/build:
    parameters: [$ref: "#/components/parameters/template"]
    post:
      operationId: buildTemplate
      summary: Make a template from a Dockerfile, in a VM
      description: |
        To send a context, give the type application/octet-stream. The body is then the JSON on one line, a newline,
        and a tar archive of up to 4 GiB. The build ends if the connection is lost.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [dockerfile]
              properties:
                dockerfile: {type: string, minLength: 1, description: Its text.}
                dockerignore: {type: [string, "null"]}
                build_args: {type: [object, "null"], additionalProperties: {type: string}}
                target: {type: [string, "null"]}
                refresh: {type: [boolean, "null"], description: Build even if nothing has changed.}
                builder:
                  type: [object, "null"]
                  description: "For the VM: `cpus`, `memory`, `disk`, and the members of a spec about its network."
                secret_values: {$ref: "#/components/schemas/SecretValues"}
      responses:
        "200":
          description: Lines with `log`, and then one of the schema Made.
          content: {application/x-ndjson: {}}
        default: {$ref: "#/components/responses/Failure"}

  /v1/events:
    get:
      operationId: followEvents
      summary: Follow the states of the tenant's sandboxes
      responses:
        "200":
          description: |
            A line for each sandbox, and again when its state changes. One that has gone has `id`, `name` and
            `removed`. A state that passes at once may be left out.
          content: {application/x-ndjson: {}}
        default: {$ref: "#/components/responses/Failure"}
  /v1/tenant:
    get:
      operationId: getTenant
      summary: Show who you are, your limits, and how much of them is taken
      responses:
        "200":
          description: An admin has neither a tenant nor limits.
          content:
            application/json:
              schema:
                type: object
                required: [admin]
                properties: {admin: {type: boolean}, tenant: {type: string}, limits: {type: object}}
        default: {$ref: "#/components/responses/Failure"}
  /v1/presets/{preset}:
    get:
      operationId: getPreset
      summary: List the destinations that @PRESET stands for
      parameters:
        - {name: preset, in: path, required: true, schema: {type: string, minLength: 1}, example: github}
      responses:
        "200":
          description: It exists.
          content:
            application/json:
              schema: {type: object, required: [allow], properties: {allow: {type: array, items: {type: string}}}}
        default: {$ref: "#/components/responses/Failure"}
  /v1/openapi.yaml:
    get:
      operationId: getOpenApi
      summary: Get this file
      security: []
      responses:
        "200": {description: This file., content: {application/yaml: {}}}
        default: {$ref: "#/components/responses/Failure"}
  /metrics:
    get:
      operationId: getMetrics
      summary: Get figures for Prometheus, as an admin
      responses:
        "200": {description: See space-stats(1)., content: {text/plain: {}}}
        default: {$ref: "#/components/responses/Failure"}

components:
  securitySchemes:
    management: {type: http, scheme: bearer, description: "From `space token create`."}
    attachment: {type: http, scheme: bearer, description: "From POST /v1/sandboxes/{sandbox}/token."}

  parameters:
    sandbox: {name: sandbox, in: path, required: true, schema: {$ref: "#/components/schemas/Name"}}
    process: {name: process, in: path, required: true, schema: {$ref: "#/components/schemas/Offset"}}
    template:
      {name: template, in: path, required: true, description: "NAME or NAME:TAG.", schema: {type: string, minLength: 1}}
    path:
      name: path
      in: query
      required: true
      description: In the guest. A relative one is taken from the commands' directory.
      schema: {type: string, minLength: 1, maxLength: 4095, pattern: "^[^\\x00]*$"}
    user:
      name: user
      in: query
      description: "USER[:GROUP], who owns what is written. By default, the commands' user."
      schema: {type: string, maxLength: 4096, pattern: "^[^\\x00]*$"}

  requestBodies:
    Bytes:
      content: {application/octet-stream: {schema: {type: string, format: binary}}}

  responses:
    Done: {description: It is done.}
    Policy:
      description: The policy as it is now.
      content: {application/json: {schema: {type: object, required: [default, allow, deny]}}}
    Port:
      description: The port.
      content:
        application/json:
          schema:
            type: object
            required: [sandbox, port, public]
            properties:
              sandbox: {type: string}
              port: {type: integer}
              public: {type: boolean}
              url: {type: string, description: If the server has a domain and this request came by TCP.}
    Output:
      description: Lines of the schema OutputLine.
      content: {application/x-ndjson: {}}
    Sandbox:
      description: The sandbox as it is now.
      content: {application/json: {schema: {$ref: "#/components/schemas/Sandbox"}}}
    Failure:
      description: |
        400 is bad input, 401 a missing or wrong token, 403 what the token or the tenant's limits do not permit, and
        404 no such object. 409 is the wrong state, a name that is taken, or a failure inside the guest. 408, 413, 429
        and 431 are the server's limits. 503 is what this host cannot do, and 500 any other failure of the host.
      content:
        application/json:
          schema:
            type: object
            required: [error]
            properties:
              error:
                type: object
                required: [status, code, message, object, cause, remedy]
                properties:
                  status: {type: integer}
                  code: {type: integer, description: The exit code that a tool would have.}
                  message: {type: string, description: The next three in one line.}
                  object: {type: string}
                  cause: {type: string, minLength: 1}
                  remedy: {type: string}

  schemas:
    Name:
      type: string
      description: A sandbox's name or id. To an admin, another tenant's is NAME.TENANT.
    NewName: {type: [string, integer, "null"], pattern: "^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$"}
    Tag: {type: string, minLength: 1, examples: [clean]}
    State: {enum: [created, running, paused, suspended, stopped, failed]}
    Text: {type: [string, "null"], pattern: "^[^\\x00]*$"}
    Count: {type: [integer, string, "null"], minimum: 0}
    Offset: {type: integer, minimum: 0}
    Size: {type: [integer, string, "null"], minimum: 0, description: "Bytes, or a string with a unit.", examples: [512M]}
    Duration: {type: [integer, string, "null"], minimum: 0, description: "Seconds, or a string with units.", examples: [1h30m]}
    Destinations: {type: [array, "null"], items: {type: [string, integer]}, examples: [[example.org]]}
    Networks: {type: [array, "null"], items: {type: string}, description: "Private ones, as in --private."}
    Secrets: {type: [array, "null"], items: {type: string}, description: "Each is VAR@HOST, as in --secret."}
    SecretValues:
      type: [object, "null"]
      description: The value of each VAR. It is never stored on disk, and no answer has it.
      additionalProperties: {type: string}
    Variables:
      type: [object, "null"]
      description: A value of null unsets the sandbox's variable.
      additionalProperties: {$ref: "#/components/schemas/Text"}
    CommandLine:
      description: The program and its arguments, or a script for `sh -c`.
      oneOf: [{type: array, minItems: 1, items: {type: string}}, {type: string}]
      examples: [[uname, -r]]
    WindowSize:
      type: object
      additionalProperties: false
      properties:
        rows: {type: [integer, "null"], minimum: 1, maximum: 65535, default: 24}
        columns: {type: [integer, "null"], minimum: 1, maximum: 65535, default: 80}
    Policy:
      type: object
      description: See space-policy(5).
      additionalProperties: false
      properties:
        v: {enum: [1, null]}
        default: {type: [string, "null"], examples: [deny, allow]}
        allow: {$ref: "#/components/schemas/Destinations"}
        deny: {$ref: "#/components/schemas/Destinations"}
        private: {$ref: "#/components/schemas/Networks"}
        no_intercept: {type: [array, "null"], items: {type: string}}
        explain: {type: [boolean, "null"]}
        credentials: {type: [array, "null"], items: {type: object}}
    Spec:
      type: object
      description: See space-spec(5). Of its members, only `owner` is refused here.
      additionalProperties: false
      properties:
        v: {enum: [1, null]}
        name: {$ref: "#/components/schemas/NewName"}
        template: {type: [string, integer, "null"], default: default}
        cpus: {$ref: "#/components/schemas/Count"}
        memory: {$ref: "#/components/schemas/Size"}
        disk: {$ref: "#/components/schemas/Size"}
        drive_iops: {$ref: "#/components/schemas/Count"}
        drive_rate: {$ref: "#/components/schemas/Size"}
        net_rate: {$ref: "#/components/schemas/Size"}
        cold: {type: [boolean, "null"]}
        no_pool: {type: [boolean, "null"]}
        labels: {type: [object, "null"], additionalProperties: {type: [string, integer]}}
        env: {type: [object, "null"], additionalProperties: {type: [string, integer, "null"]}}
        workdir: {type: [string, integer, "null"]}
        user: {type: [string, integer, "null"]}
        ports: {type: [array, "null"], items: {type: [string, integer]}}
        caches: {type: [array, "null"], items: {type: string}}
        idle: {$ref: "#/components/schemas/Duration"}
        ttl: {$ref: "#/components/schemas/Duration"}
        idle_ttl: {$ref: "#/components/schemas/Duration"}
        timer: {$ref: "#/components/schemas/Duration"}
        on_timer: {type: [string, "null"], description: "`remove`, `suspend` or `stop`."}
        ingress:
          type: [object, "null"]
          additionalProperties: false
          properties: {public: {type: [boolean, "null"]}, wake: {type: [boolean, "null"]}, host: {type: [string, "null"]}}
        policy: {oneOf: [$ref: "#/components/schemas/Policy", type: "null"]}
        allow: {$ref: "#/components/schemas/Destinations"}
        allow_all: {type: [boolean, "null"]}
        private: {$ref: "#/components/schemas/Networks"}
        host_ports: {type: [array, "null"], items: {type: [integer, string]}}
        links: {type: [array, "null"], items: {type: string}}
        secrets: {$ref: "#/components/schemas/Secrets"}
        secret_values: {$ref: "#/components/schemas/SecretValues"}
    Sandbox:
      type: object
      description: See space-descriptor(5).
      required: [v, id, name, state, labels, template, machine, created]
      properties:
        v: {const: 1}
        id: {type: string}
        name: {type: string}
        tenant: {type: string}
        state: {$ref: "#/components/schemas/State"}
        reason: {type: string}
        labels: {type: object, additionalProperties: {type: string}}
        template: {type: object, properties: {name: {type: string}, digest: {type: string}}}
        machine: {type: object, properties: {cpus: {type: integer}, memory: {type: integer}, disk: {type: integer}}}
        created: {type: string, format: date-time}
        expires: {type: string, format: date-time}
        parent: {type: string}
        checkpoints: {type: array, items: {type: object, required: [tag, created]}}
        public_ports: {type: array, items: {type: integer}}
        timer: {type: object, required: [length, action, started_ms, ends_ms]}
        ingress: {type: object, required: [public, wake, host]}
    Result:
      type: object
      description: How a command ended. See `--result` in space-exec(1).
      required: [exit_code, reason]
      properties:
        exit_code: {type: integer}
        reason: {enum: [exited, signal, timeout, out_of_memory, not_found, cannot_run]}
        signal: {type: string}
        explanation: {type: string}
        refused: {type: array, description: What the gateway refused while a command that failed was read.}
    OutputLine:
      description: The command's id, pieces of its output, and its result. One that cannot start has only its result.
      oneOf:
        - {type: object, required: [process], properties: {process: {type: integer}}}
        - type: object
          required: [stream, offset]
          properties:
            stream: {enum: [stdout, stderr]}
            offset: {type: integer, description: How many bytes of the stream lie before this piece.}
            data: {type: string, contentEncoding: base64}
            gap: {const: true, description: In place of `data`. The bytes before the offset are lost.}
        - $ref: "#/components/schemas/Result"
    Entry:
      type: object
      required: [path, type, size, mode, uid, gid, modified]
      properties:
        path: {type: string}
        type: {enum: [file, directory, symlink, other]}
        size: {type: integer}
        mode: {type: string, examples: ["0644"]}
        uid: {type: integer}
        gid: {type: integer}
        modified: {type: string, format: date-time}
        target: {type: string, description: Of a link.}
    Made:
      type: object
      required: [template, digest]
      properties: {template: {type: string}, digest: {type: string}}
