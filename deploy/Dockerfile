# From the root of a clone: docker build -f deploy/Dockerfile -t millrace:0.1.0 .
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
# With .git, from which Go takes the version that nodes compare.
COPY . .
ARG TARGETOS
ARG TARGETARCH
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH go build -trimpath -ldflags='-s -w' -o /image/usr/local/bin/millrace ./cmd/millrace
RUN install -D -m 644 /etc/ssl/certs/ca-certificates.crt /image/etc/ssl/certs/ca-certificates.crt && install -d -m 1777 /image/tmp /image/data

FROM scratch
COPY --from=build /image /
USER 65532:65532
WORKDIR /data
EXPOSE 8081 7946 7946/udp 7947 7948
ENTRYPOINT ["/usr/local/bin/millrace"]
CMD ["--help"]
