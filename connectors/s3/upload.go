package s3

import (
	"bytes"
	"context"
	"slices"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/millrace-engine/millrace/connectors/file"
	"github.com/millrace-engine/millrace/messages"
)

// An upload has up to 10,000 pieces, and all but the last have at least 5 MiB. Pieces grow, so that a file can pass
// a terabyte.
const (
	firstPieceBytes = 5 << 20
	piecesPerSize   = 1250
)

// upload is a [file.Draft]. It sends pieces in the background. Bytes that are too few to be one are kept in the part.
type upload struct {
	*staging
	part   *messages.FilePart
	buffer []byte
	needed bool       // An epoch may have it.
	mutex  sync.Mutex // Guards the part's tags.
}

// Create implements [file.Staging].
func (s *staging) Create(part *messages.FilePart) (file.Draft, error) {
	request := &s3.CreateMultipartUploadInput{Bucket: &s.name, Key: s.key(part)}
	if part.Replaces {
		request.Metadata = map[string]string{authorField: s.signature(), orderField: order(part)}
	}
	created, err := s.client.CreateMultipartUpload(s.ctx, request)
	if err != nil {
		return nil, s.explain("starting to write", *request.Key, err)
	}
	part.Upload = aws.ToString(created.UploadId)
	s.unpublished[part.Upload] = *request.Key
	return &upload{staging: s, part: part}, nil
}

func (u *upload) Write(data []byte) (int, error) {
	u.buffer = append(u.buffer, data...)
	if len(u.buffer) >= firstPieceBytes<<(len(u.part.Tags)/piecesPerSize) {
		u.send()
		u.buffer = make([]byte, 0, cap(u.buffer))
	}
	return len(data), context.Cause(u.sending)
}

func (u *upload) send() {
	u.mutex.Lock()
	u.part.Tags = append(u.part.Tags, "")
	piece, number := u.buffer, len(u.part.Tags)
	u.mutex.Unlock()
	u.senders.Go(func() error {
		tag, err := u.sendPiece(u.sending, u.part, number, piece)
		if err != nil {
			u.stop(u.explain("writing", *u.key(u.part), err))
		}
		u.mutex.Lock()
		defer u.mutex.Unlock()
		u.part.Tags[number-1] = tag
		return nil
	})
}

func (s *staging) sendPiece(ctx context.Context, part *messages.FilePart, number int, piece []byte) (tag string, _ error) {
	sent, err := s.client.UploadPart(ctx, &s3.UploadPartInput{Bucket: &s.name, Key: s.key(part), UploadId: &part.Upload,
		PartNumber: new(int32(number)), Body: bytes.NewReader(piece)})
	if err != nil {
		return "", err
	}
	return aws.ToString(sent.ETag), nil
}

func (u *upload) Keep() error {
	u.part.Tail, u.needed = slices.Clip(u.buffer), true
	return nil
}

func (u *upload) Finish() error {
	if u.part.Tail = nil; len(u.buffer) > 0 || len(u.part.Tags) == 0 {
		u.send()
	}
	return context.Cause(u.sending)
}

func (u *upload) Drop() error {
	if !u.needed {
		u.dropped = append(u.dropped, u.part.Upload)
	}
	return nil
}
