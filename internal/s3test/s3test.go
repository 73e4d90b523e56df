// Package s3test gives tests a folder on the S3 server that .ci/servers/s3 runs.
package s3test

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/millrace-engine/millrace/internal/testkit"
)

// The server's one user.
const (
	AccessKey = "admin"
	SecretKey = "admin-secret"
)

const server testkit.Server = "s3"

const bucket = "tests"

// Folder is a test's own part of a bucket. Names are relative to it, and any error fails the test.
type Folder struct {
	Endpoint string

	t      testing.TB
	client *s3.Client
	prefix string
}

// New returns an empty folder. With no server it skips the test, or in CI fails it.
func New(t testing.TB) *Folder {
	t.Helper()
	return at(t, server.Address(t))
}

// OnOwnServer is like New, but starts a server that the test can restart.
func OnOwnServer(t testing.TB, port int) (_ *Folder, restart func()) {
	t.Helper()
	restart = server.StartOwn(t, port)
	return at(t, fmt.Sprint("http://127.0.0.1:", port)), restart
}

func at(t testing.TB, endpoint string) *Folder {
	t.Helper()
	f := &Folder{Endpoint: endpoint, t: t, prefix: strings.ToLower(rand.Text()) + "/"}
	f.client = s3.New(s3.Options{BaseEndpoint: &f.Endpoint, Region: "us-east-1", UsePathStyle: true, RetryMaxAttempts: 6,
		Credentials: credentials.NewStaticCredentialsProvider(AccessKey, SecretKey, "")})
	_, err := f.client.CreateBucket(t.Context(), &s3.CreateBucketInput{Bucket: new(bucket)})
	if !errors.As(err, new(*types.BucketAlreadyOwnedByYou)) && !errors.As(err, new(*types.BucketAlreadyExists)) {
		f.must(err)
	}
	return f
}

func (f *Folder) must(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

// Path returns what a table's 'path' calls a name.
func (f *Folder) Path(name string) string { return "s3://" + bucket + "/" + f.prefix + name }

// Put writes an object.
func (f *Folder) Put(name, content string) {
	f.t.Helper()
	_, err := f.client.PutObject(f.t.Context(), &s3.PutObjectInput{Bucket: new(bucket), Key: new(f.prefix + name), Body: strings.NewReader(content)})
	f.must(err)
}

// Get reads an object.
func (f *Folder) Get(name string) string {
	f.t.Helper()
	object, err := f.client.GetObject(f.t.Context(), &s3.GetObjectInput{Bucket: new(bucket), Key: new(f.prefix + name)})
	f.must(err)
	content, err := io.ReadAll(object.Body)
	f.must(errors.Join(err, object.Body.Close()))
	return string(content)
}

// Delete removes an object.
func (f *Folder) Delete(name string) {
	f.t.Helper()
	_, err := f.client.DeleteObject(f.t.Context(), &s3.DeleteObjectInput{Bucket: new(bucket), Key: new(f.prefix + name)})
	f.must(err)
}

// Objects returns the tag of each object, by its name.
func (f *Folder) Objects() map[string]string {
	f.t.Helper()
	tags := map[string]string{}
	for pages := s3.NewListObjectsV2Paginator(f.client, &s3.ListObjectsV2Input{Bucket: new(bucket), Prefix: &f.prefix}); pages.HasMorePages(); {
		page, err := pages.NextPage(f.t.Context())
		f.must(err)
		for _, object := range page.Contents {
			tags[strings.TrimPrefix(*object.Key, f.prefix)] = *object.ETag
		}
	}
	return tags
}

// Uploads names the objects that have unfinished uploads.
func (f *Folder) Uploads() (names []string) {
	f.t.Helper()
	listing, err := f.client.ListMultipartUploads(f.t.Context(), &s3.ListMultipartUploadsInput{Bucket: new(bucket), Prefix: &f.prefix})
	f.must(err)
	for _, upload := range listing.Uploads {
		names = append(names, strings.TrimPrefix(*upload.Key, f.prefix))
	}
	return names
}
