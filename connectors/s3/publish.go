package s3

import (
	"fmt"
	"maps"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/millrace-engine/millrace/connectors/file"
	"github.com/millrace-engine/millrace/messages"
)

// A whole table has the same key in every epoch, so its object's metadata says which part it is.
const (
	authorField = "millrace-sink"
	orderField  = "millrace-part"
)

func (s *staging) signature() string { return fmt.Sprintf("%s-%d", s.author.Job, s.author.Sink) }

func order(part *messages.FilePart) string {
	return fmt.Sprintf("%020d-%020d", part.Generation, part.Number)
}

// Publish implements [file.Staging].
func (s *staging) Publish(parts []*messages.FilePart) error {
	var files, markers []*messages.FilePart
	for _, part := range parts {
		switch {
		case part.Marker:
			markers = append(markers, part)
		case part.Replaces:
			if err := s.replace(part); err != nil {
				return err
			}
		default:
			files = append(files, part)
		}
	}
	if err := inParallel(files, func(part *messages.FilePart) error { return s.show(part, nil) }); err != nil {
		return err
	}
	for _, part := range parts {
		delete(s.unpublished, part.Upload)
	}
	return inParallel(markers, func(part *messages.FilePart) error {
		_, err := s.client.PutObject(s.ctx, &s3.PutObjectInput{Bucket: &s.name, Key: s.key(part)})
		return s.explain("writing", *s.key(part), err)
	})
}

// show takes a failure for success if the part is there, since a lost reply or another generation can have put it there.
func (s *staging) show(part *messages.FilePart, replaced *string) error {
	failure := s.complete(part, replaced)
	if failure == nil {
		return nil
	}
	switch shown, _, err := s.look(part); {
	case err != nil, shown:
		return err
	case isGone(failure):
		return file.Lost("the upload "+part.Upload, s.address(*s.key(part)))
	}
	return s.explain("publishing", *s.key(part), failure)
}

// complete makes the object, if the one with its key has a given tag, or with no tag if there is none. The server
// checks the tag of each piece, so a paused writer that sends another in place of the tail cannot add to the file.
func (s *staging) complete(part *messages.FilePart, replaced *string) error {
	tags := part.Tags
	if len(part.Tail) > 0 {
		tag, err := s.sendPiece(s.ctx, part, len(tags)+1, part.Tail)
		if err != nil {
			return err
		}
		tags = append(slices.Clip(tags), tag)
	}
	pieces := make([]types.CompletedPart, len(tags))
	for i := range tags {
		pieces[i] = types.CompletedPart{PartNumber: new(int32(i + 1)), ETag: &tags[i]}
	}
	request := &s3.CompleteMultipartUploadInput{Bucket: &s.name, Key: s.key(part), UploadId: &part.Upload, IfMatch: replaced,
		MultipartUpload: &types.CompletedMultipartUpload{Parts: pieces}}
	if replaced == nil {
		request.IfNoneMatch = new("*")
	}
	_, err := s.client.CompleteMultipartUpload(s.ctx, request)
	return err
}

// look reports whether a part, or a later one that replaces it, is published, and the tag of any object with its key.
func (s *staging) look(part *messages.FilePart) (shown bool, tag *string, _ error) {
	object, err := s.client.HeadObject(s.ctx, &s3.HeadObjectInput{Bucket: &s.name, Key: s.key(part)})
	switch {
	case codeOf(err) == "NotFound":
		return false, nil, nil
	case err != nil:
		return false, nil, s.explain("looking for", *s.key(part), err)
	}
	return !part.Replaces || object.Metadata[authorField] == s.signature() && object.Metadata[orderField] >= order(part), object.ETag, nil
}

func (s *staging) replace(part *messages.FilePart) error {
	shown, tag, err := s.look(part)
	if err == nil && !shown {
		err = s.show(part, tag)
	}
	if err != nil || part.Generation != s.author.Generation {
		return err
	}
	// This generation has committed, so any upload that was there before it is an earlier one's.
	maps.DeleteFunc(s.strangers, func(_, key string) bool { return key != *s.key(part) })
	defer clear(s.strangers)
	return s.abort(s.ctx, s.strangers)
}
