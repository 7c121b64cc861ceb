package engine

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"io"
	"net/http"
	"path"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/plinth/plinth/internal/access"
	"github.com/plinth/plinth/internal/clock"
	"github.com/plinth/plinth/internal/fault"
	"github.com/plinth/plinth/internal/id"
	"github.com/plinth/plinth/internal/jsonx"
	"github.com/plinth/plinth/internal/tenancy"
	"github.com/plinth/plinth/providers"
)

const (
	// AttachmentsPath is how the URL of an attachment begins.
	AttachmentsPath = filesPath + "att_"
	filesPath       = "/files/"

	maxAttachmentBytes = 8 << 20
	maxImages          = 10
	// maxUnsent is how many uploads one browser's user may have that no run has got yet.
	maxUnsent = 30
)

var imageTypes = []string{"image/png", "image/jpeg", "image/gif", "image/webp"}

// Attachment is a stored image. Runs and traces hold its URL, and only a model gets its bytes.
type Attachment struct {
	ID, MediaType string
	Size          int
}

// URL is where ServeAttachment answers.
func (a *Attachment) URL() string { return filesPath + a.ID }

// Upload stores an image for the runs of one of the calling application's users.
// One that no run has got within a day is deleted.
func (e *Engine) Upload(ctx context.Context, file io.Reader, user string) (*Attachment, error) {
	if err := access.Require(ctx, access.Run, access.Start); err != nil {
		return nil, err
	}
	caller := access.From(ctx)
	user, err := caller.ActingFor(user)
	if err != nil {
		return nil, err
	}
	data, err := io.ReadAll(io.LimitReader(file, maxAttachmentBytes+1))
	if err != nil {
		return nil, err
	}
	var unsent int
	err = e.DB.Pool.QueryRow(ctx, `
		WITH expired AS (DELETE FROM attachments WHERE tenant_id = $1 AND used_at IS NULL AND created_at < now() - interval '1 day')
		SELECT count(*) FROM attachments
		WHERE tenant_id = $1 AND application_id = $2 AND end_user = $3 AND used_at IS NULL AND created_at >= now() - interval '1 day'`,
		caller.TenantID, caller.ApplicationID, user).Scan(&unsent)
	if err != nil {
		return nil, err
	}
	if caller.Guest != nil && unsent >= maxUnsent {
		return nil, fault.New(fault.LimitExceeded, "%d uploads have not been sent yet, which is the limit; send some, or try again tomorrow", unsent)
	}
	return e.storeImage(ctx, user, data, false)
}

// storeImage keeps one copy for each user, since a client sends its whole history with every message.
func (e *Engine) storeImage(ctx context.Context, user string, data []byte, used bool) (*Attachment, error) {
	stored := &Attachment{MediaType: http.DetectContentType(data), Size: len(data)}
	if len(data) > maxAttachmentBytes {
		return nil, fault.New(fault.LimitExceeded, "an image may have at most %d MiB", maxAttachmentBytes>>20)
	}
	if !slices.Contains(imageTypes, stored.MediaType) {
		return nil, fault.New(fault.Invalid, "an image must be PNG, JPEG, GIF or WebP, and this is %s", stored.MediaType)
	}
	if err := checkName("user", user); err != nil {
		return nil, err
	}
	caller, hash := access.From(ctx), sha256.Sum256(data)
	err := e.DB.Pool.QueryRow(ctx, `
		INSERT INTO attachments AS a (id, tenant_id, application_id, end_user, hash, media_type, data, used_at)
		VALUES ($1, $2, $3, $4, $5, $6, $7, CASE WHEN $8 THEN now() END)
		ON CONFLICT (tenant_id, application_id, end_user, hash) DO UPDATE SET used_at = coalesce(excluded.used_at, a.used_at), created_at = now()
		RETURNING id`,
		id.New("att"), caller.TenantID, caller.ApplicationID, user, hash[:], stored.MediaType, data, used).Scan(&stored.ID)
	return stored, err
}

// attach leaves the request with the URLs of attachments in the place of uploads and data URLs.
func (e *Engine) attach(ctx context.Context, request *StartRunInput) (err error) {
	given := &request.Given
	if count := len(given.Images) + len(request.Attachments); count > maxImages {
		return fault.New(fault.LimitExceeded, "a run takes at most %d images, not %d", maxImages, count)
	}
	if err := e.storeInline(ctx, request.User, given.Images); err != nil {
		return err
	}
	for _, message := range given.History {
		if err := e.storeInline(ctx, request.User, message.Images); err != nil {
			return err
		}
	}
	caller := access.From(ctx)
	for _, attachmentID := range request.Attachments {
		used, err := e.DB.Pool.Exec(ctx, `
			UPDATE attachments SET used_at = now() WHERE id = $1 AND tenant_id = $2 AND application_id = $3 AND end_user = $4`,
			jsonx.Clean(attachmentID), caller.TenantID, caller.ApplicationID, jsonx.Clean(request.User))
		if err != nil {
			return err
		}
		if used.RowsAffected() == 0 {
			return fault.New(fault.NotFound, "this application has uploaded no attachment %.60q for the user %.60q", attachmentID, request.User)
		}
		given.Images = append(given.Images, filesPath+attachmentID)
	}
	return nil
}

func (e *Engine) storeInline(ctx context.Context, user string, urls []string) error {
	for i, url := range urls {
		if isRemote(url) {
			continue
		}
		_, encoded, inline := providers.InlineImage(url)
		data, err := base64.StdEncoding.DecodeString(encoded)
		if !inline || err != nil {
			return fault.New(fault.Invalid, "an image must be an http or https URL, or a data URL in base64, not %.60q", url)
		}
		stored, err := e.storeImage(ctx, user, data, true)
		if err != nil {
			return err
		}
		urls[i] = stored.URL()
	}
	return nil
}

func isRemote(url string) bool {
	return strings.HasPrefix(url, "https://") || strings.HasPrefix(url, "http://")
}

func isAttachment(url string) bool { return strings.HasPrefix(url, AttachmentsPath) }

func dataURL(mediaType string, data []byte) string {
	return "data:" + mediaType + ";base64," + base64.StdEncoding.EncodeToString(data)
}

// inlineImages copies messages, with each attachment as a data URL. It sits out a database outage.
func (r *run) inlineImages(ctx context.Context, messages []providers.Message) ([]providers.Message, error) {
	if !slices.ContainsFunc(messages, func(m providers.Message) bool { return slices.ContainsFunc(m.Images, isAttachment) }) {
		return messages, nil
	}
	messages = slices.Clone(messages)
	for i := range messages {
		message := &messages[i]
		urls := message.Images
		message.Images = nil
		for _, url := range urls {
			if !isAttachment(url) {
				message.Images = append(message.Images, url)
				continue
			}
			mediaType, data, err := r.engine.readAttachment(r.ctx, url)
			for err != nil && !errors.Is(err, pgx.ErrNoRows) {
				if err := clock.Sleep(ctx, outagePause); err != nil {
					return nil, err
				}
				mediaType, data, err = r.engine.readAttachment(r.ctx, url)
			}
			if err != nil {
				message.Text += "\n(An image here is no longer stored.)"
				continue
			}
			message.Images = append(message.Images, dataURL(mediaType, data))
		}
	}
	return messages, nil
}

func (e *Engine) readAttachment(ctx context.Context, url string) (mediaType string, data []byte, err error) {
	scope := tenancy.ScopeOf(ctx)
	err = e.DB.Pool.QueryRow(ctx, `
		SELECT media_type, data FROM attachments WHERE id = $1 AND tenant_id = $2 AND $3 IN ('', application_id) AND $4 IN ('', end_user)`,
		jsonx.Clean(path.Base(url)), scope.TenantID, scope.ApplicationID, scope.EndUser).Scan(&mediaType, &data)
	return mediaType, data, err
}

// ServeAttachment answers an attachment's URL, for a caller who could read its user's runs.
func (e *Engine) ServeAttachment(w http.ResponseWriter, r *http.Request) {
	mediaType, data, err := e.readAttachment(r.Context(), r.URL.Path)
	switch err = cmp.Or(access.Require(r.Context(), access.Run, access.Read), err); {
	case errors.Is(err, pgx.ErrNoRows) || fault.As(err) != nil:
		http.NotFound(w, r)
	case err != nil:
		e.Log.Error("cannot read an attachment", "error", err)
		http.Error(w, "the image cannot be read now", http.StatusServiceUnavailable)
	default:
		w.Header().Set("Content-Type", mediaType)
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cache-Control", "private, no-store")
		_, _ = w.Write(data) // the client has gone
	}
}

// withoutImages is a turn for a step that takes no images, whose model may not be able to.
func withoutImages(messages []providers.Message) []providers.Message {
	if !slices.ContainsFunc(messages, func(m providers.Message) bool { return m.Images != nil }) {
		return messages
	}
	messages = slices.Clone(messages)
	for i := range messages {
		if messages[i].Images != nil {
			messages[i].Text, messages[i].Images = messages[i].Text+"\n(An image was attached.)", nil
		}
	}
	return messages
}
