<ul>
    <?php foreach ($products as $product) : ?>
        <li>
            <a href="/products/<?= $product->id ?>"><?= $this->escape($product->name) ?></a>
            <?= $this->money($product->price_cents) ?>
        </li>
    <?php endforeach ?>
</ul>
