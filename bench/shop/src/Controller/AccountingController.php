<?php

declare(strict_types=1);

namespace App\Controller;

use App\Accounting\Ledger;
use App\Model\{Order, Sale};
use Lattice\Http\{Controller, Response};

final class AccountingController extends Controller
{
    private const MONTHS = 12;
    private const PAUSE_US = 500_000;
    private const PAGE_BYTES = 1 << 20;

    /** Runs for 8 seconds, and makes checkouts wait while it holds the ledger. */
    public function report(): Response
    {
        for ($month = 1; $month <= self::MONTHS; $month++) {
            (new Ledger())->locked(static fn (): array => Sale::query()->where('month', $month)->get());
            usleep(self::PAUSE_US);
        }
        return Response::json(['months' => self::MONTHS]);
    }

    /** Never finds its last page, and so ends at the memory limit. */
    public function invoice(int $id): Response
    {
        ini_set('memory_limit', '16M');
        $order = Order::find($id);
        $pages = [];
        while ($order->status !== 'printed') {
            $pages[] = str_pad("Invoice $id", self::PAGE_BYTES);
        }
        return new Response(implode($pages));
    }
}
