CREATE TABLE authors (id INT PRIMARY KEY, name VARCHAR(20));
INSERT INTO authors SELECT seq, CONCAT('Author ', seq) FROM seq_1_to_20;
CREATE TABLE books (id INT PRIMARY KEY, author_id INT);
INSERT INTO books SELECT seq, seq FROM seq_1_to_20;
