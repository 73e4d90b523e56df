package s3

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"golang.org/x/sync/errgroup"

	"github.com/millrace-engine/millrace/connectors/file"
	"github.com/millrace-engine/millrace/internal/failpoint"
	"github.com/millrace-engine/millrace/messages"
)

const (
	// concurrency is how many requests a sink has under way, and so how many pieces it holds besides those it fills.
	concurrency  = 8
	leaveTimeout = 3 * time.Second
)

// staging is one generation's uploads. An heir stops that generation by aborting them. It can still begin others, but
// only a commit completes an upload, and it will have no more commits.
type staging struct {
	*bucket
	client *s3.Client
	ctx    context.Context
	prefix string
	author file.Author

	senders errgroup.Group
	sending context.Context // Ends at the first piece that fails, with that as its cause.
	stop    context.CancelCauseFunc

	// These give the key of each upload, by its id.
	unpublished map[string]string
	strangers   map[string]string // There at the start, with keys that name no generation.
	dropped     []string
}

// Staging implements [file.Bucket].
func (b *bucket) Staging(ctx context.Context, prefix string, author file.Author) (file.Staging, error) {
	client, err := b.connect(ctx)
	if err != nil {
		return nil, err
	}
	s := &staging{bucket: b, client: client, ctx: ctx, prefix: prefix, author: author, unpublished: map[string]string{}, strangers: map[string]string{}}
	s.sending, s.stop = context.WithCancelCause(ctx)
	s.senders.SetLimit(concurrency)
	return s, nil
}

func (s *staging) key(part *messages.FilePart) *string { return new(s.prefix + part.Name) }

// TakeOver implements [file.Staging].
func (s *staging) TakeOver(committed []*messages.FilePart) error {
	older, err := s.older()
	if err != nil {
		return err
	}
	failpoint.Reach("after-fence")
	if err := s.Publish(committed); err != nil {
		return err
	}
	failpoint.Reach("after-inherit")
	return s.abort(s.ctx, older)
}

// older lists the uploads of earlier generations, and fails if a later one has any.
func (s *staging) older() (map[string]string, error) {
	older := map[string]string{}
	pages := s3.NewListMultipartUploadsPaginator(s.client, &s3.ListMultipartUploadsInput{Bucket: &s.name, Prefix: &s.prefix, MaxUploads: &s.pageSize})
	for pages.HasMorePages() {
		page, err := pages.NextPage(s.ctx)
		if err != nil {
			return nil, s.explain("listing the unfinished uploads in", s.prefix, err)
		}
		for _, upload := range page.Uploads {
			id, key := aws.ToString(upload.UploadId), aws.ToString(upload.Key)
			switch generation, ours := s.author.GenerationOf(key); {
			case !ours:
				s.strangers[id] = key
			case generation < s.author.Generation:
				older[id] = key
			case generation > s.author.Generation:
				return nil, s.author.Superseded(s.address(s.prefix), generation)
			}
		}
	}
	return older, nil
}

func (s *staging) abort(ctx context.Context, uploads map[string]string) error {
	return inParallel(slices.Collect(maps.Keys(uploads)), func(id string) error {
		_, err := s.client.AbortMultipartUpload(ctx, &s3.AbortMultipartUploadInput{Bucket: &s.name, Key: new(uploads[id]), UploadId: &id})
		if isGone(err) {
			return nil
		}
		return s.explain("discarding an upload to", uploads[id], err)
	})
}

func isGone(err error) bool { return codeOf(err) == "NoSuchUpload" }

func inParallel[T any](items []T, do func(T) error) error {
	var group errgroup.Group
	group.SetLimit(concurrency)
	for _, item := range items {
		group.Go(func() error { return do(item) })
	}
	return group.Wait()
}

// Sync implements [file.Staging].
func (s *staging) Sync() error {
	err := errors.Join(s.senders.Wait(), context.Cause(s.sending))
	if isGone(err) {
		return fmt.Errorf("a later start of this job has taken over, or its upload was aborted: %w", err)
	}
	return err
}

// Leave implements [file.Staging]. By now the job's context has ended.
func (s *staging) Leave(abort bool) error {
	s.stop(nil)
	ctx, cancel := context.WithTimeout(context.WithoutCancel(s.ctx), leaveTimeout)
	defer cancel()
	maps.DeleteFunc(s.unpublished, func(id, _ string) bool { return !abort && !slices.Contains(s.dropped, id) })
	return errors.Join(s.senders.Wait(), s.abort(ctx, s.unpublished))
}
