<!doctype html>
<html lang="en">
<title><?= $this->escape($title) ?></title>
<nav><a href="/">Shop</a> <a href="/orders/1">Your order</a></nav>
<h1><?= $this->escape($title) ?></h1>
<?= $content ?>
</html>
