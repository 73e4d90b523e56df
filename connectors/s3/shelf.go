package s3

import (
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/millrace-engine/millrace/messages"
)

// copiedPieceBytes is how much the server is asked to copy at once. It takes at most 5 GiB.
const copiedPieceBytes = 1 << 30

// Revoke implements [file.Shelf].
func (s *staging) Revoke(after uint64, table string) error {
	maps.DeleteFunc(s.strangers, func(_, key string) bool { return key != s.prefix+table && !s.author.AfterGeneration(key, after) })
	defer clear(s.strangers)
	return s.abort(s.ctx, s.strangers)
}

// Sizes implements [file.Shelf].
func (s *staging) Sizes(start string) (map[string]int64, error) {
	sizes := map[string]int64{}
	for object, err := range s.List(s.ctx, s.prefix+start) {
		if err != nil {
			return nil, err
		} else if !strings.HasSuffix(object.Key, "/") { // Which stands for an empty folder.
			sizes[strings.TrimPrefix(object.Key, s.prefix)] = object.Size
		}
	}
	return sizes, nil
}

// Copy implements [file.Shelf]. The bytes do not leave the server.
func (s *staging) Copy(from, to string, length int64) error {
	part := &messages.FilePart{Name: to}
	if length == 0 {
		_, err := s.client.PutObject(s.ctx, &s3.PutObjectInput{Bucket: &s.name, Key: s.key(part)})
		return s.explain("writing", *s.key(part), err)
	}
	_, replaced, err := s.look(part)
	if err != nil {
		return err
	}
	created, err := s.client.CreateMultipartUpload(s.ctx, &s3.CreateMultipartUploadInput{Bucket: &s.name, Key: s.key(part)})
	if err != nil {
		return s.explain("starting to write", *s.key(part), err)
	}
	part.Upload = aws.ToString(created.UploadId)
	if err = s.copyPieces(from, part, length); err == nil {
		err = s.complete(part, replaced)
	}
	if err != nil {
		_ = s.abort(s.ctx, map[string]string{part.Upload: *s.key(part)}) // An upload that stays is unseen.
	}
	return s.explain("copying", s.prefix+from, err)
}

func (s *staging) copyPieces(from string, to *messages.FilePart, length int64) error {
	source := strings.NewReplacer("%2F", "/", "+", "%20").Replace(url.QueryEscape(s.name + "/" + s.prefix + from))
	for first := int64(0); first < length; first += copiedPieceBytes {
		span := "bytes=" + strconv.FormatInt(first, 10) + "-" + strconv.FormatInt(min(first+copiedPieceBytes, length)-1, 10)
		copied, err := s.client.UploadPartCopy(s.ctx, &s3.UploadPartCopyInput{Bucket: &s.name, Key: s.key(to), UploadId: &to.Upload,
			PartNumber: new(int32(len(to.Tags) + 1)), CopySource: &source, CopySourceRange: &span})
		if err != nil {
			return err
		}
		to.Tags = append(to.Tags, aws.ToString(copied.CopyPartResult.ETag))
	}
	return nil
}

// Move implements [file.Shelf].
func (s *staging) Move(sizes map[string]int64, folder string) error {
	return inParallel(slices.Collect(maps.Keys(sizes)), func(name string) error {
		if err := s.Copy(name, folder+name, sizes[name]); err != nil {
			return err
		}
		return s.Delete(s.ctx, s.prefix+name)
	})
}
