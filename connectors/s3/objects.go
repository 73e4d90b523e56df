package s3

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"iter"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/cenkalti/backoff/v5"

	"github.com/millrace-engine/millrace/connectors/file"
)

// List implements [file.Bucket].
func (b *bucket) List(ctx context.Context, prefix string) iter.Seq2[file.Object, error] {
	return func(yield func(file.Object, error) bool) {
		client, err := b.connect(ctx)
		if err != nil {
			yield(file.Object{}, err)
			return
		}
		pages := s3.NewListObjectsV2Paginator(client, &s3.ListObjectsV2Input{Bucket: &b.name, Prefix: &prefix, MaxKeys: &b.pageSize})
		for pages.HasMorePages() {
			page, err := pages.NextPage(ctx)
			if err != nil {
				yield(file.Object{}, b.explain("listing", prefix, err))
				return
			}
			for _, o := range page.Contents {
				if !yield(file.Object{Key: aws.ToString(o.Key), Size: aws.ToInt64(o.Size), Modified: aws.ToTime(o.LastModified), Tag: aws.ToString(o.ETag)}, nil) {
					return
				}
			}
		}
	}
}

// Read implements [file.Bucket]. The client repeats a request that fails, but not one whose body breaks off.
func (b *bucket) Read(ctx context.Context, object file.Object, into []byte, offset int64) error {
	const bodyAttempts = 4
	client, err := b.connect(ctx)
	if err != nil {
		return err
	}
	request := &s3.GetObjectInput{Bucket: &b.name, Key: &object.Key, IfMatch: &object.Tag,
		Range: new(fmt.Sprintf("bytes=%d-%d", offset, offset+int64(len(into))-1))}
	_, err = backoff.Retry(ctx, func() (int, error) {
		response, err := client.GetObject(ctx, request)
		if err != nil {
			return 0, backoff.Permanent(err)
		}
		defer func() { _ = response.Body.Close() }() // All that matters of it has been read.
		if length := response.ContentLength; length != nil && *length != int64(len(into)) {
			return 0, backoff.Permanent(fmt.Errorf("the server sent %d bytes for the range %s", *length, *request.Range))
		}
		return io.ReadFull(response.Body, into)
	}, backoff.WithMaxTries(bodyAttempts))
	if code := codeOf(err); code == "NoSuchKey" || code == "PreconditionFailed" {
		return fs.ErrNotExist
	}
	return b.explain("reading", object.Key, err)
}
