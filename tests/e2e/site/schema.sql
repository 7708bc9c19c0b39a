CREATE TABLE fruit (id INT PRIMARY KEY, name VARCHAR(80) NOT NULL);
INSERT INTO fruit VALUES (1, 'apple'), (2, 'pear');
