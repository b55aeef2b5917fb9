-- Which document each watched file's text became. A redaction erases the digest in the log.
CREATE TABLE folder_documents (
    digest text,
    document_id text,
    PRIMARY KEY (digest, document_id)
);
