-- The rows are made by arithmetic, so that every run has the same shop.

CREATE TABLE products (
    id INT PRIMARY KEY,
    name VARCHAR(80) NOT NULL,
    category VARCHAR(20) NOT NULL,
    price_cents INT NOT NULL,
    stock INT NOT NULL,
    tags VARCHAR(200) NOT NULL
);
INSERT INTO products
SELECT seq,
       CONCAT_WS(' ', ELT(1 + seq % 7, 'Oak', 'Linen', 'Copper', 'Slate', 'Wool', 'Glass', 'Cedar'),
                 ELT(1 + seq % 6, 'lamp', 'tray', 'stool', 'vase', 'shelf', 'bowl'), seq),
       ELT(1 + seq % 4, 'kitchen', 'living', 'garden', 'office'),
       500 + seq * 731 % 19000,
       seq * 17 % 40,
       CONCAT_WS(',', CONCAT('style-', seq % 5), CONCAT('colour-', seq % 11), CONCAT('maker-', seq % 13),
                 CONCAT('size-', seq % 3), CONCAT('season-', seq % 4), CONCAT('finish-', seq % 7))
FROM seq_1_to_425;

CREATE TABLE customers (
    id INT PRIMARY KEY,
    name VARCHAR(80) NOT NULL,
    email VARCHAR(80) NOT NULL
);
INSERT INTO customers
SELECT seq, CONCAT('Customer ', seq), CONCAT('customer', seq, '@example.org') FROM seq_1_to_50;

CREATE TABLE orders (
    id INT PRIMARY KEY,
    customer_id INT NOT NULL,
    status VARCHAR(20) NOT NULL
);
INSERT INTO orders SELECT seq, 1 + seq % 50, 'open' FROM seq_1_to_200;

-- 12 items an order.
CREATE TABLE order_items (
    id INT PRIMARY KEY,
    order_id INT NOT NULL,
    product_id INT NOT NULL,
    quantity INT NOT NULL,
    KEY (order_id)
);
INSERT INTO order_items
SELECT seq, 1 + seq % 200, 1 + (seq * 37 + seq DIV 200) % 425, 1 + seq % 3 FROM seq_1_to_2400;

-- The index on product_id is missing on purpose: this is the shop's slow query.
CREATE TABLE reviews (
    id INT PRIMARY KEY,
    product_id INT NOT NULL,
    stars INT NOT NULL
);
INSERT INTO reviews SELECT seq, 1 + seq * 7 % 425, 1 + seq * seq % 7 % 5 FROM seq_1_to_9000;

-- These views sleep, to be as slow as a large table without loading the machine.
CREATE VIEW pause AS SELECT SLEEP(0.15) AS slept;
CREATE VIEW bestsellers AS SELECT id AS product_id, 1 + id * 37 % 425 AS place FROM products, pause;
CREATE VIEW monthly_sales AS SELECT seq AS month, seq * 731 AS cents FROM seq_1_to_12, pause;
