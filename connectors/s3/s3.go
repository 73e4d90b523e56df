// Package s3 lets the 'filesystem' connector read and write s3:// and s3a:// paths, on Amazon S3 or a server like it.
// It owns the requests, and leaves all that files have in common to that connector. Output is exactly once: a part is
// a multipart upload, completed by a conditional write when its epoch commits. Start at [Store].
package s3

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/ratelimit"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/logging"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/connectors/file"
)

const (
	// credentialsTimeout bounds the search for credentials, which ends at the machine's metadata service.
	credentialsTimeout = 10 * time.Second
	requestTimeout     = 5 * time.Minute
	// A request is tried for some twenty seconds in all, which outlasts the restart of a server.
	attempts, maxBackoff = 10, 3 * time.Second
	maxPageSize          = 1000
	idleConnections      = 64
)

// Store returns the store to give to [file.Connector].
func Store() file.Store { return file.Store{Schemes: []string{"s3", "s3a"}, Bucket: newBucket} }

// bucket makes its client when it is first used.
type bucket struct {
	name, endpoint, region string
	pathStyle              bool
	pageSize               int32
	credentials            aws.CredentialsProvider // Nil if they come from the environment.
	hide                   func(error) error

	mutex  sync.Mutex
	client *s3.Client
}

func newBucket(name string, options *connectors.Options) file.Bucket {
	options = options.Under("s3.")
	either := func(key, alias string) string { return cmp.Or(options.String(key, ""), options.String(alias, "")) }
	b := &bucket{
		name: name, endpoint: readEndpoint(options), region: either("region", "endpoint.region"), hide: options.Hide, pageSize: maxPageSize,
		pathStyle: options.Bool("path.style.access", options.Bool("path-style-access", false)),
	}
	access, secret, token := either("access-key", "access.key"), either("secret-key", "secret.key"), either("session-token", "session.token")
	switch anonymous := options.Bool("anonymous", false); {
	case access == "" && secret+token != "":
		options.Fail("access-key", "is required with a secret key or a session token")
	case access != "" && secret == "":
		options.Fail("secret-key", "is required with an access key")
	case access != "" && anonymous:
		options.Fail("anonymous", "cannot be 'true' when there is an access key")
	case access != "":
		b.credentials = credentials.NewStaticCredentialsProvider(access, secret, token)
	case anonymous:
		b.credentials = aws.AnonymousCredentials{}
	}
	return b
}

// readEndpoint takes a bare host to mean HTTPS.
func readEndpoint(options *connectors.Options) string {
	endpoint := options.String("endpoint", "")
	if endpoint == "" {
		return ""
	}
	if !strings.Contains(endpoint, "://") {
		endpoint = "https://" + endpoint
	}
	if u, err := url.Parse(endpoint); err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || u.User != nil {
		options.Fail("endpoint", "must be like 'https://HOST:PORT', with no password in it")
	}
	return endpoint
}

func (b *bucket) connect(ctx context.Context) (*s3.Client, error) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if b.client != nil {
		return b.client, nil
	}
	ctx, cancel := context.WithTimeout(ctx, credentialsTimeout)
	defer cancel()
	settings, err := config.LoadDefaultConfig(ctx, config.WithRegion(b.region), config.WithDefaultRegion("us-east-1"),
		config.WithCredentialsProvider(b.credentials), config.WithLogger(logging.Nop{}),
		config.WithHTTPClient(awshttp.NewBuildableClient().WithTimeout(requestTimeout).
			WithTransportOptions(func(t *http.Transport) { t.MaxIdleConnsPerHost = idleConnections })))
	if err != nil {
		return nil, b.hide(fmt.Errorf("the AWS settings cannot be read: %w", err))
	}
	if b.credentials == nil {
		if _, err := settings.Credentials.Retrieve(ctx); err != nil {
			return nil, b.hide(fmt.Errorf("there are no credentials for bucket %s; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or "+
				"'s3.access-key' and 's3.secret-key', or for a public bucket 's3.anonymous' (%w)", b.name, err))
		}
	}
	b.client = s3.NewFromConfig(settings, b.configure)
	return b.client, nil
}

func (b *bucket) configure(o *s3.Options) {
	if o.UsePathStyle = b.pathStyle; b.endpoint != "" {
		o.BaseEndpoint = &b.endpoint
	}
	// Not every server knows the newer checksums.
	o.RequestChecksumCalculation, o.ResponseChecksumValidation = aws.RequestChecksumCalculationWhenRequired, aws.ResponseChecksumValidationWhenRequired
	o.Retryer = retry.NewStandard(func(r *retry.StandardOptions) {
		r.MaxAttempts, r.MaxBackoff, r.RateLimiter = attempts, maxBackoff, ratelimit.None
	})
}

var advice = map[string]string{
	"NoSuchBucket":                 "create the bucket, or correct 'path'",
	"PermanentRedirect":            "set 's3.region' to the bucket's region",
	"AuthorizationHeaderMalformed": "set 's3.region' to the bucket's region",
	"InvalidAccessKeyId":           "check the access key",
	"SignatureDoesNotMatch":        "check the secret key",
	"AccessDenied":                 "check what these credentials may do",
}

// explain says what was being done to which key, and what might help.
func (b *bucket) explain(doing, key string, err error) error {
	if err == nil {
		return nil
	}
	if advice := advice[codeOf(err)]; advice != "" {
		err = fmt.Errorf("the server says %s; %s", codeOf(err), advice)
	}
	return b.hide(fmt.Errorf("%s %s: %w", doing, b.address(key), err))
}

func (b *bucket) address(key string) string { return "s3://" + b.name + "/" + key }

// codeOf returns the server's name for an error, or "".
func codeOf(err error) string {
	if refusal, ok := errors.AsType[smithy.APIError](err); ok {
		return refusal.ErrorCode()
	}
	return ""
}
