package s3

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/millrace-engine/millrace/connectors/file"
	"github.com/millrace-engine/millrace/messages"
)

// Create implements [file.Bucket], as a sink would write and publish one part.
func (b *bucket) Create(ctx context.Context, key string, write func(io.Writer) error) error {
	opened, err := b.Staging(ctx, "", file.Author{})
	if err != nil {
		return err
	}
	s, part := opened.(*staging), &messages.FilePart{Name: key}
	defer s.Leave(true) //nolint:errcheck // An upload that stays is unseen.
	draft, err := s.Create(part)
	if err != nil {
		return err
	}
	if err := write(draft); err != nil {
		return err
	}
	if err := errors.Join(draft.Finish(), s.Sync()); err != nil {
		return err
	}
	switch err := s.complete(part, nil); {
	case codeOf(err) == "PreconditionFailed", codeOf(err) == "ConditionalRequestConflict":
		return fmt.Errorf("%s: %w", b.address(key), fs.ErrExist)
	case err != nil:
		return b.explain("writing", key, err)
	}
	clear(s.unpublished)
	return nil
}

// Delete implements [file.Bucket].
func (b *bucket) Delete(ctx context.Context, key string) error {
	client, err := b.connect(ctx)
	if err != nil {
		return err
	}
	_, err = client.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: &b.name, Key: &key})
	return b.explain("deleting", key, err)
}
