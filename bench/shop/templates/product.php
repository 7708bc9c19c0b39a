<p><?= $this->money($product->price_cents) ?>, <?= round($rating, 1) ?> stars</p>
<p><a href="/products/<?= $product->id ?>/recommendations">Similar products</a></p>
